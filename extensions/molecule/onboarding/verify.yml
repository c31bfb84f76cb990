---
- name: Offboard one account and check the other
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/standin.yml, ../shared/vars/onboarding.yml]
  environment: "{{ standin.environment }}"
  tasks:
    - name: Offboard the first
      ansible.builtin.include_role:
        name: sharedpolicy.aws.account_onboarding
      vars:
        account_onboarding_account_id: "{{ accounts[0] }}"
        account_onboarding_state: absent

    - name: Read the bucket's policy
      sharedpolicy.aws.policy_statement_info:
        arn: arn:aws:s3:::example-logs
      register: logs

    - name: Read each account's trust policy
      sharedpolicy.aws.policy_statement_info:
        arn: arn:aws:iam::{{ item }}:role/auditor
        assume_role: {arn: "arn:aws:iam::{{ item }}:role/OrganizationAccountAccessRole"}
      loop: "{{ accounts }}"
      register: trust

    - name: Compare
      ansible.builtin.assert:
        that:
          - logs.statements[:2] == standin.bucket_policy.Statement
          - accounts | select('in', logs.policy | to_json) | list == accounts[1:]
          - trust.results | map(attribute='statements') | map('length') | list == [1, 2]
