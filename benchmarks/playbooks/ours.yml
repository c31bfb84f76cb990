---
- name: Add statements with this collection
  hosts: localhost
  gather_facts: false
  tasks:
    - name: One for each item
      sharedpolicy.aws.s3_policy_statement:
        bucket: example-logs
        statement: "{{ item }}"
      loop: "{{ looped }}"

    - name: One in the trust policy
      sharedpolicy.aws.iam_policy_statement:
        role: deployer
        trust: true
        statement: "{{ trust }}"
