---
argument_specs:
  main:
    short_description: Add an AWS account to shared policies, or take it out again
    version_added: 1.0.0
    author: sharedpolicy maintainers (!UNKNOWN)
    description:
      - Adds one account's values to statements that all accounts share, and touches nothing else.
      - Run it with credentials for the central account. Each part runs when its variable is set and not blank.
      - A run that failed midway can be run again.
    options:
      account_onboarding_account_id:
        description: The account's 12 digits, in quotes. Spaces and dashes are ignored.
        type: str
        required: true
      account_onboarding_state:
        description: V(absent) takes back this account's part. Give the same variables as for V(present).
        type: str
        choices: [present, absent]
        default: present
      account_onboarding_log_bucket:
        description: The name or ARN of the bucket in which the log sources may write under C(AWSLogs/ACCOUNT/).
        type: str
      account_onboarding_log_sources:
        description:
          - Any of V(cloudtrail), V(config) and V(flow_logs), as a list, or as text separated by commas or lines.
          - Applies to the bucket, the key and the topic. Blank text means all three.
        type: raw
        default: [cloudtrail, config, flow_logs]
      account_onboarding_kms_key:
        description: The ARN of the key or alias with which the log sources may encrypt.
        type: str
      account_onboarding_topic:
        description: The ARN of the SNS topic to which CloudTrail and AWS Config may publish.
        type: str
      account_onboarding_central_role:
        description:
          - The name or ARN of a role in the central account.
          - It is allowed to assume O(account_onboarding_account_role), which in turn trusts it.
        type: str
      account_onboarding_account_role:
        description:
          - The name of a role that exists in the new account.
          - If the account is not entered, the role cannot be looked up. Then give its path and exact letter case,
            as in V(team/Auditor).
          - Needed with O(account_onboarding_central_role) and O(account_onboarding_managed_policies).
        type: str
      account_onboarding_managed_policies:
        description:
          - Names or ARNs of managed policies to attach to O(account_onboarding_account_role),
            as a list, or as text separated by commas or lines.
        type: raw
        default: []
      account_onboarding_access_role:
        description: The role in the new account that this run assumes to work there, by name or ARN.
        type: str
        default: OrganizationAccountAccessRole
      account_onboarding_external_id:
        description: The external id that O(account_onboarding_access_role) asks for.
        type: str
      account_onboarding_enter_account:
        description: V(false) skips the work inside the account, for instance to offboard one that is already closed.
        type: bool
        default: true
      account_onboarding_central_account:
        description: The central account's id. If set, credentials for any other account are refused.
        type: str
      account_onboarding_partition:
        description: The partition for the ARNs in the statements. Defaults to that of an ARN above, or of E(AWS_REGION).
        type: str
      account_onboarding_lock:
        description: The modules' C(lock) option for the central policies.
        type: dict
        default: {}
      account_onboarding_account_lock:
        description: The same for the trust policy in the new account. Defaults to O(account_onboarding_lock).
        type: dict
