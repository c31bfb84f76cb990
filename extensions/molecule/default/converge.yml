---
- name: Add to policies that others also use
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/standin.yml]
  environment: "{{ standin.environment }}"
  tasks:
    - name: Add a statement that S3 respells
      sharedpolicy.aws.s3_policy_statement:
        bucket: example-logs
        sid: RequireEncryption
        statement:
          Effect: Deny
          Principal: {AWS: ["012345670123", "111122223333"]}
          Action: [s3:PutObject]
          Resource: [arn:aws:s3:::example-logs/*]
          Condition: {Null: {s3:x-amz-server-side-encryption: true}}

    - name: Add a statement to a trust policy
      sharedpolicy.aws.iam_policy_statement:
        role: central-auditor
        trust: true
        sid: Pipeline
        statement: {Effect: Allow, Principal: {AWS: ["111122223333"]}, Action: [sts:AssumeRole]}

    - name: Attach a policy
      sharedpolicy.aws.iam_policy_attach:
        role: central-auditor
        policy: SecurityAudit
