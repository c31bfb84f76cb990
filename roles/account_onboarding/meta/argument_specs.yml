---
argument_specs:
  main:
    short_description: Add AWS accounts to shared policies, or take them out again
    version_added: 1.0.0
    author: sharedpolicy maintainers (!UNKNOWN)
    description:
      - Adds accounts' values to statements that all accounts share, and touches nothing else.
      - Name the accounts with exactly one of O(account_onboarding_account_id), O(account_onboarding_accounts) and
        O(account_onboarding_organization). Each part runs when its variable is set and not blank.
      - The central policies and the accounts are planned before the first write. A run that failed midway can be run again.
    options:
      account_onboarding_account_id:
        description:
          - One account's 12 digits, in quotes. Spaces and dashes are ignored.
          - In an AWX survey, type an id that starts with 0 with dashes, as in V(0123-4567-0123).
        type: str
      account_onboarding_accounts:
        description:
          - A list of ids or of mappings with an C(id), or the output of C(aws organizations list-accounts).
          - Or text with commas or lines, and comments after C(#). A table needs a header with a column C(id).
          - Accounts whose C(state) or C(status) is suspended or closed are skipped, except when offboarding.
        type: raw
        version_added: 1.1.0
      account_onboarding_organization:
        description: V(true) for every active account in AWS Organizations, or a list of units with all below them.
        type: raw
        default: false
        version_added: 1.1.0
      account_onboarding_state:
        description: V(absent) removes every value that names the accounts from the role's statements.
        type: str
        choices: [present, absent]
        default: present
      account_onboarding_exclusive:
        description:
          - These are all the accounts. Others leave, and values that the role would not write go too.
          - Refused with O(account_onboarding_account_id), an empty list or O(account_onboarding_state=absent).
        type: bool
        default: false
        version_added: 1.1.0
      account_onboarding_max_removals:
        description: With O(account_onboarding_exclusive), fail before any write if more accounts would leave, or lose all delivery.
        type: int
        default: 5
        version_added: 1.1.0
      account_onboarding_layout:
        description:
          - V(detailed), V(compact) or V(organization). Naming another one moves a policy's members in one write.
          - Unset, it is the one that the policy holds. If that is none, it is V(detailed) for
            O(account_onboarding_account_id), and otherwise V(compact).
        type: str
        version_added: 1.1.0
      account_onboarding_organization_id:
        description: The organisation for the layout V(organization). O(account_onboarding_organization) finds it.
        type: str
        version_added: 1.1.0
      account_onboarding_log_prefix:
        description: The folders before C(AWSLogs/) in the bucket.
        type: str
        version_added: 1.1.0
      account_onboarding_own_prefix:
        description:
          - V(true) lets each account's services write only under C(AWSLogs/ACCOUNT/). It needs the layout V(compact) or
            V(organization). AWS has not been seen to deliver through it, so try it with one account.
          - Unset, each bucket stays as it is. V(false) turns it off.
        type: raw
        version_added: 1.2.0
      account_onboarding_log_bucket:
        description:
          - The name or ARN of the bucket in which the log sources may write under C(AWSLogs/). Only
            O(account_onboarding_own_prefix) keeps each account under its own path.
          - Or a mapping with C(arn) and C(assume_role), for one in another account. Or a list of either.
        type: raw
      account_onboarding_log_sources:
        description:
          - Any of V(cloudtrail), V(config) and V(flow_logs), as a list, or as text separated by commas or lines.
          - Applies to the bucket, the key and the topic. Blank text means all three.
        type: raw
        default: [cloudtrail, config, flow_logs]
      account_onboarding_kms_key:
        description:
          - The ARN of the key or alias with which the log sources may encrypt.
          - Also a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
      account_onboarding_topic:
        description:
          - The ARN of the SNS topic to which CloudTrail and AWS Config may publish.
          - Also a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
      account_onboarding_event_bus:
        description:
          - The ARN of the event bus to which the accounts may send events.
          - Also a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
        version_added: 1.1.0
      account_onboarding_central_role:
        description:
          - The name or ARN of a role in the central account.
          - It is allowed to assume O(account_onboarding_account_role), which in turn trusts it.
          - Also a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
      account_onboarding_account_role:
        description:
          - The name of a role that exists in each account.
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
      account_onboarding_detach_policies:
        description: Managed policies that O(account_onboarding_account_role) must not have, in the same forms.
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_profiles:
        description:
          - A list that gives some accounts other settings. The first profile that names an account counts.
          - Each has C(units) or C(accounts). Then either C(skip), for accounts that count as not listed, or any of
            C(log_sources), C(log_prefix), C(account_role), C(managed_policies), C(detach_policies) and C(enter_account).
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_grants:
        description:
          - Your own statements, as a list of mappings with C(arn), C(sid) and C(statement), and if needed
            C(assume_role) and C(inline_policy).
          - Every list that holds the text C({account_id}) gets one value for each account, under the rules of the
            modules' C(merge). The statements have the owner V(Onboarding).
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_adopt:
        description:
          - V(equal) or V(covered), as the modules' C(adopt). Removes hand-kept statements from the central policies
            where the role's now give the same.
        type: str
        version_added: 1.2.0
      account_onboarding_access_role:
        description: The role in each account that this run assumes to work there, by name or ARN.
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
      account_onboarding_central_assume_role:
        description:
          - The ARN of a role to assume for the central policies, so that a run can start in the management account.
          - Accounts are still listed and entered with the run's own credentials.
        type: str
        version_added: 1.1.0
      account_onboarding_parallel:
        description: How many accounts are entered at a time, from 1 to 64.
        type: int
        default: 8
        version_added: 1.1.0
      account_onboarding_lock_centrally:
        description:
          - Reach O(account_onboarding_account_lock) with the central credentials, so that no account gets a table.
          - Everyone else who edits those trust policies then has to name that store.
        type: bool
        default: false
        version_added: 1.1.0
      account_onboarding_partition:
        description: The partition for the ARNs in the statements. Defaults to that of an ARN above, or of E(AWS_REGION).
        type: str
      account_onboarding_refuse:
        description: The modules' C(refuse), for every policy. V(wider) also refuses to attach a managed policy.
        type: raw
        version_added: 1.1.0
      account_onboarding_accept:
        description: The modules' C(accept).
        type: raw
        version_added: 1.1.0
      account_onboarding_trusted:
        description: The modules' C(trusted). An organisation in it covers the accounts that are listed from it.
        type: raw
        version_added: 1.1.0
      account_onboarding_approved:
        description: The C(account_onboarding_change_ids) that a preview has published. Any other change fails.
        type: raw
        version_added: 1.1.0
      account_onboarding_lock:
        description: The modules' C(lock) option for the central policies.
        type: dict
        default: {}
      account_onboarding_account_lock:
        description: The same for the trust policy in each account. Defaults to O(account_onboarding_lock).
        type: dict
