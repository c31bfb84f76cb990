---
- name: Check that only our parts were touched
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/standin.yml]
  environment: "{{ standin.environment }}"
  tasks:
    - name: Read the trust policy
      sharedpolicy.aws.policy_statement_info:
        arn: arn:aws:iam::123456789012:role/platform/central-auditor
      register: trust

    - name: Remove our statement from the bucket
      sharedpolicy.aws.s3_policy_statement:
        bucket: example-logs
        sid: RequireEncryption
        state: absent
      register: removal

    - name: Compare
      ansible.builtin.assert:
        that:
          - trust.statements | map(attribute='Sid') | list == ['Ec2', 'Pipeline']
          - removal.removed == ['RequireEncryption']
          - removal.policy == standin.bucket_policy
