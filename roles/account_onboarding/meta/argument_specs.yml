---
argument_specs:
  main:
    short_description: Add AWS accounts to shared policies, or take them out again
    version_added: 1.0.0
    author: sharedpolicy maintainers (!UNKNOWN)
    description:
      - Adds accounts to the central policies, which all accounts share, such as those of a log bucket and its key.
        It leaves everyone else's statements alone.
      - Name the accounts with exactly one of O(account_onboarding_account_id), O(account_onboarding_accounts) and
        O(account_onboarding_organization). Then name the resources. A resource whose variable is blank is left out.
      - A variable that starts with C(account_onboarding_) and is not one of the role's fails the run.
      - The role plans all changes before its first write. If a run fails halfway, run it again.
      - The role takes its connection, C(lock) and guards from the play's C(module_defaults) for groups. It fails if the
        defaults for a single module set one of these and the role does not get the same.
      - It publishes five values with C(set_stats), also in a preview and after a failure. In AWX they are the job's
        artifacts. C(account_onboarding) says for each account what changed in each policy. C(account_onboarding_plan)
        is the plan as Markdown. C(account_onboarding_approval) is that plan for the playbook C(apply_onboarding), and
        C(account_onboarding_change_ids) has its ids.
      - The fifth, C(account_onboarding_summary), adds up the role's runs in the playbook, previews apart from real
        runs. It has C(accounts), C(changed), C(failed), C(stopped), C(changed_accounts), C(removed_accounts),
        C(failed_accounts) and C(cut_off), and for each policy C(layouts), C(access) and C(findings).
      - Later tasks find these in C(account_onboarding_result), as C(accounts), C(plan), C(approval), C(change_ids) and
        C(summary). Its C(undo) takes the last run back, when you give it to M(sharedpolicy.aws.policy_set) as
        C(policies). Add any external id to its items. It is null with O(account_onboarding_lock_centrally).
      - In a preview playbook of your own, set C(sharedpolicy_for_approval) to V(true), so that an account that fails
        does not stop the approval of the others.
    options:
      account_onboarding_account_id:
        description:
          - One account's 12 digits, in quotes. Spaces and dashes are ignored.
          - In an AWX survey, type an id that starts with 0 with dashes, as in V(0123-4567-0123).
        type: str
      account_onboarding_accounts:
        description:
          - A list of account ids, a list of mappings that each have an C(id), or the output of C(aws organizations
            list-accounts).
          - It can also be text, with ids separated by commas or lines and comments after C(#). A table needs a header
            row with a column C(id).
          - Accounts whose C(state) or C(status) is suspended or closed are skipped, except with
            O(account_onboarding_state=absent). A state that AWS does not use is refused.
          - The id's column or key can also be called C(account_id), C(account number) or C(account). A table's columns
            can be separated by commas, semicolons, tabs or bars. A list can have 50,000 ids.
          - An ambiguous list is refused, and the message names the line. Examples are two columns of ids with no
            header, an item with settings of its own, and an id that a spreadsheet has turned into a number.
        type: raw
        version_added: 1.1.0
      account_onboarding_organization:
        description:
          - V(true) for every active account in AWS Organizations.
          - Or a list of organisational units, for all accounts in and below them.
          - It needs botocore 1.40.27.
        type: raw
        default: false
        version_added: 1.1.0
      account_onboarding_state:
        description:
          - V(present) onboards the accounts.
          - V(absent) offboards them. It removes every value that names them from the role's statements.
          - An offboarding first takes the account's access to the central resources, then does the work inside it, and
            edits the central role's policy last. With only some of the resources, the accounts keep the others.
          - It cannot take away only some log sources. For that, use an exclusive run that names those to keep.
        type: str
        choices: [present, absent]
        default: present
      account_onboarding_exclusive:
        description:
          - V(true) says that the list of accounts is complete. The run offboards all other accounts, and removes from
            the role's statements whatever it would not write itself.
          - It also takes back what an earlier run wrote or attached and this one does not declare, such as the statements
            in a bucket that is no longer named, the trust in an old central role, or a managed policy.
          - It cannot be used with O(account_onboarding_account_id), an empty list or
            O(account_onboarding_state=absent).
          - It overwrites hand edits of the role's statements, on which any other run fails.
          - A run that shares no central policy with an earlier one counts as another playbook, and takes nothing back.
            One with no central policy is known by its O(account_onboarding_account_role), so drop its managed policies
            before you rename that.
        type: bool
        default: false
        version_added: 1.1.0
      account_onboarding_max_removals:
        description:
          - With O(account_onboarding_exclusive), the run fails before any write if more accounts than this would be
            offboarded, or lose a log source or a grant.
          - Unset, the run fails if that is more than five accounts, or more than half of four or more.
        type: int
        version_added: 1.1.0
      account_onboarding_layout:
        description:
          - How the statements are written. V(detailed) follows AWS's guide for each service, and holds the fewest
            accounts. V(compact) holds hundreds. V(organization) gives access to the whole organisation.
          - If you name another layout than a policy has, one write moves all its accounts over.
          - By default each policy keeps its layout. A new policy gets V(detailed), and moves to V(compact) when it is
            full. A layout that you set never moves.
          - In V(compact) and V(organization) the services share their actions, and C(aws:SourceArn) and CloudTrail's
            encryption context are not checked. V(organization) refuses the log source V(alb), and profiles that skip
            accounts or give them other sources, prefixes or roles.
          - To move to or from V(organization), use O(account_onboarding_organization). A plain list has to name every
            account on the way there. On the way back it has to be exclusive, and to accept C(mass_removal).
          - With no layout set, an approval holds for both V(detailed) and V(compact), since a plan cannot tell which of
            several hosts will fill the policy.
        type: str
        version_added: 1.1.0
      account_onboarding_organization_id:
        description:
          - The id of the organisation, for the layout V(organization). It is not needed with
            O(account_onboarding_organization).
        type: str
        version_added: 1.1.0
      account_onboarding_log_prefix:
        description: The folders before C(AWSLogs/) in the bucket.
        type: str
        version_added: 1.1.0
      account_onboarding_own_prefix:
        description:
          - V(true) lets each account's services write only under C(AWSLogs/ACCOUNT/). It needs the layout V(compact) or
            V(organization). No service is known to deliver through it. It is refused with the log sources
            V(organization_trail) and V(guardduty).
          - V(false) turns it off. By default each bucket stays as it is.
          - Without it, the policy relies on the services not to write under another account's path. Try it in a test
            bucket first, since a service may refuse the policy. Hive-style paths do not match it.
          - An organisation trail can deliver through C(AWSLogs/*) with no statement of its own. So turning this on, or
            moving to V(detailed), is refused with C(cut_off) if the management account has V(cloudtrail) there. Accept
            that if you have no such trail.
        type: raw
        version_added: 1.2.0
      account_onboarding_log_bucket:
        description:
          - The name or ARN of the log bucket. The log sources may write to it under C(AWSLogs/).
          - For a bucket in another account, give a mapping with C(arn) and C(assume_role). For several buckets, give a
            list.
        type: raw
      account_onboarding_log_sources:
        description:
          - The services that may use the bucket, the key and the topic. Choose from V(cloudtrail), V(config),
            V(flow_logs), V(organization_trail), V(alb) and V(guardduty).
          - V(guardduty) needs O(account_onboarding_kms_key). V(alb) uses only the bucket, which must not encrypt with a
            KMS key by default. For V(organization_trail), start the run in an account of the organisation.
          - Give a list, or text separated by commas or lines. Blank text means the default.
          - Beside other sources, the logs of V(alb) get S3's own encryption. V(guardduty) may write anywhere under the
            prefix, and the role does not write the Deny statements of its guide.
          - The statements of V(organization_trail) list no accounts. They go when an exclusive run drops the source, or
            with the last account. Where the trail is all that some accounts have, they go when you also offboard the
            management account.
        type: raw
        default: [cloudtrail, config, flow_logs]
      account_onboarding_kms_key:
        description:
          - The ARN of the key or alias with which the log sources may encrypt.
          - It can also be a mapping or a list, as for O(account_onboarding_log_bucket).
          - It has to be in the region of one of the buckets.
        type: raw
      account_onboarding_topic:
        description:
          - The ARN of the SNS topic to which CloudTrail and AWS Config may publish.
          - It can also be a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
      account_onboarding_event_bus:
        description:
          - The ARN of the event bus to which the accounts may send events.
          - It can also be a mapping or a list, as for O(account_onboarding_log_bucket).
        type: raw
        version_added: 1.1.0
      account_onboarding_central_role:
        description:
          - The name or ARN of a role in the central account.
          - It is allowed to assume O(account_onboarding_account_role), which in turn trusts it.
          - It can also be a mapping or a list, as for O(account_onboarding_log_bucket).
          - Its permission is in its inline policy C(account-onboarding). The Sid of the trust statement is
            C(OnboardingTrust) and this role's name.
        type: raw
      account_onboarding_account_role:
        description:
          - The name of an IAM role in each account. It is required with O(account_onboarding_central_role),
            O(account_onboarding_managed_policies) and O(account_onboarding_detach_policies).
          - With O(account_onboarding_enter_account=false) the role cannot be looked up, so give its path and exact
            letter case, as in V(team/Auditor).
          - It has no default, so that a central role never gets an administrator's role by accident.
          - The run looks its path up in the accounts. If one account has it under another path, onboard that one once
            with O(account_onboarding_account_id), and later runs keep its path.
        type: str
      account_onboarding_create_account_role:
        description:
          - V(true) creates O(account_onboarding_account_role) where it is missing, trusting only
            O(account_onboarding_central_role). That is a change in the plan. The role is never deleted.
        type: bool
        default: false
        version_added: 2.0.0
      account_onboarding_managed_policies:
        description:
          - Names or ARNs of managed policies to attach to O(account_onboarding_account_role),
            as a list, or as text separated by commas or lines, with comments after C(#).
        type: raw
        default: []
      account_onboarding_detach_policies:
        description:
          - Managed policies to detach from O(account_onboarding_account_role), given like
            O(account_onboarding_managed_policies).
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_profiles:
        description:
          - A list of profiles, which give some accounts other settings. An account gets the first profile that picks
            it.
          - Each profile picks accounts with C(units) or C(accounts), and can have a C(name). It adds no account to the
            run. If it names one that is neither in the run's list nor onboarded, the run fails. An exclusive run that
            onboards no account without a profile only warns.
          - It can set C(log_sources), C(log_prefix), C(account_role), C(managed_policies), C(detach_policies),
            C(enter_account), C(access_role), C(log_bucket), C(kms_key) and C(grants). Or it can set C(skip), which
            treats its accounts as not listed.
          - Write those keys without the prefix, and give an empty list for no bucket, key or grant. An id that looks
            like a typo of a listed account always fails the run.
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_grants:
        description:
          - Statements of your own to which the accounts are added. Each item has C(arn), C(sid) and C(statement), and
            if needed C(assume_role) and C(inline_policy).
          - A value that holds the text C({account_id}) is repeated for each account, under the rules of the modules'
            option C(merge). The statements have the owner V(Onboarding).
          - Quote a value that starts with that text. Create a Deny with a list of exceptions first, in a task with that
            owner. An exclusive run removes that owner's other statements from the role's policies.
        type: raw
        default: []
        version_added: 1.2.0
      account_onboarding_adopt:
        description:
          - Removes hand-kept statements from the central policies when the role's statements replace them.
          - V(equal) removes those that say the same as one of the role's. V(covered) also removes those whose access
            the role's statements give in full.
          - The layout V(compact) does not cover a statement that tests only C(aws:SourceArn), as AWS's example for
            CloudTrail does. Adopting an organisation trail's statement needs the log source V(organization_trail).
        type: str
        version_added: 1.2.0
      account_onboarding_access_role:
        description:
          - The name or ARN of the IAM role that the run assumes to enter each account.
          - If a sample of ten accounts all deny it, the run fails before any write.
        type: str
        default: OrganizationAccountAccessRole
      account_onboarding_external_id:
        description: The external id that O(account_onboarding_access_role) asks for.
        type: str
      account_onboarding_enter_account:
        description:
          - V(false) skips the work inside the accounts, for example to offboard one that is already closed.
        type: bool
        default: true
      account_onboarding_central_account:
        description:
          - The id of the account that owns the central resources. If it is set, the role refuses to edit them with
            credentials for another account.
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
          - V(true) uses the central credentials for the lock store in O(account_onboarding_account_lock), so that the
            accounts get no lock tables of their own.
          - Everyone else who edits those trust policies then has to name that store.
        type: bool
        default: false
        version_added: 1.1.0
      account_onboarding_partition:
        description:
          - The AWS partition for the ARNs in the statements. By default it comes from an ARN in another variable, or
            from E(AWS_REGION).
        type: str
      account_onboarding_refuse:
        description:
          - More findings that stop the run before it writes, such as V(admin) or V(risky). It works like the
            modules' option C(refuse), for every policy.
          - V(wider) also refuses to attach a managed policy.
        type: raw
        version_added: 1.1.0
      account_onboarding_accept:
        description:
          - The findings that you intend, so that they neither warn nor stop the run. It works like the modules' option
            C(accept).
        type: raw
        version_added: 1.1.0
      account_onboarding_trusted:
        description:
          - The accounts, organisations and networks that may be given access. It works like the modules' option
            C(trusted).
          - An organisation here also covers the accounts that O(account_onboarding_organization) lists from it.
        type: raw
        version_added: 1.1.0
      account_onboarding_approved:
        description:
          - The C(account_onboarding_approval) that a preview has published, which expires after a week, or a list of
            change ids. The run fails if it would make any other change.
        type: raw
        version_added: 1.1.0
      account_onboarding_lock:
        description:
          - The lock store for the central policies, where runs take turns. It works like the modules' option C(lock).
        type: dict
        default: {}
      account_onboarding_account_lock:
        description:
          - The lock store for the trust policy in each account. Defaults to O(account_onboarding_lock).
          - If that store is in the central account, set O(account_onboarding_lock_centrally), or let the access role
            use it.
        type: dict
