---
# It writes nothing, and read-only credentials will do. To hold a playbook against AWS, run that with --check --diff.
- name: Fail if a shared policy has been edited by hand, or names a deleted role
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    policies:
      - arn:aws:s3:::example-logs
  tasks:
    - name: Read each policy and its lock record
      sharedpolicy.aws.policy_statement_info:
        arn: "{{ item }}"
      loop: "{{ policies }}"
      register: found

    - name: Each is as this collection last wrote it
      ansible.builtin.assert:
        that:
          - item.drift == []
          - not item.deleted_principals
        fail_msg: >-
          {{ 'No recorded write to compare with' if item.drift is none else 'Edited by hand: ' ~ item.drift }}.
          Deleted principals: {{ item.deleted_principals }}.
        quiet: true
      loop: "{{ found.results }}"
      loop_control:
        label: "{{ item.arn }}"
