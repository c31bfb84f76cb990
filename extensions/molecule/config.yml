---
# Shared by the scenarios. Each starts its own stand-in for AWS, on loopback.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.build
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
