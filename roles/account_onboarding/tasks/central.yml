---
- name: The log sources may write to the bucket
  sharedpolicy.aws.s3_policy_statement:
    bucket: "{{ _account_onboarding_bucket_arn }}"
    statement: "{{ _account_onboarding_grant.statement }}"
    merge: "{{ _account_onboarding_grant.merge }}"
    state: "{{ account_onboarding_state }}"
    lock: "{{ account_onboarding_lock or omit }}"
    expected_account: "{{ account_onboarding_central_account or omit }}"
  loop: >-
    {{ _account_onboarding_bucket_grants | selectattr('source', 'in', _account_onboarding_sources) | list
       if _account_onboarding_bucket else [] }}
  loop_control:
    loop_var: _account_onboarding_grant
    label: "{{ _account_onboarding_grant.statement.Sid }}"
  register: _account_onboarding_bucket_result

- name: The log sources may use the key
  sharedpolicy.aws.resource_policy_statement:
    arn: "{{ _account_onboarding_key }}"
    statement: "{{ _account_onboarding_grant.statement }}"
    merge: "{{ _account_onboarding_grant.merge }}"
    state: "{{ account_onboarding_state }}"
    lock: "{{ account_onboarding_lock or omit }}"
    expected_account: "{{ account_onboarding_central_account or omit }}"
  loop: >-
    {{ _account_onboarding_key_grants | selectattr('source', 'in', _account_onboarding_sources) | list
       if _account_onboarding_key else [] }}
  loop_control:
    loop_var: _account_onboarding_grant
    label: "{{ _account_onboarding_grant.statement.Sid }}"
  register: _account_onboarding_key_result

- name: The log sources may publish to the topic
  sharedpolicy.aws.resource_policy_statement:
    arn: "{{ _account_onboarding_topic }}"
    statement: "{{ _account_onboarding_grant.statement }}"
    merge: "{{ _account_onboarding_grant.merge }}"
    state: "{{ account_onboarding_state }}"
    lock: "{{ account_onboarding_lock or omit }}"
    expected_account: "{{ account_onboarding_central_account or omit }}"
  loop: >-
    {{ _account_onboarding_topic_grants | selectattr('source', 'in', _account_onboarding_sources) | list
       if _account_onboarding_topic else [] }}
  loop_control:
    loop_var: _account_onboarding_grant
    label: "{{ _account_onboarding_grant.statement.Sid }}"
  register: _account_onboarding_topic_result

- name: The central role may assume the account's role
  sharedpolicy.aws.iam_policy_statement:
    role: "{{ _account_onboarding_central_role }}"
    region: "{{ _account_onboarding_iam_regions[_account_onboarding_arn] | default(omit) }}"
    inline_policy: account-onboarding
    sid: OnboardingAssumeAccountRoles
    statement:
      Effect: Allow
      Action: sts:AssumeRole
      Resource: "{{ _account_onboarding_role_lookup.arn | default(_account_onboarding_role_arn) }}"
    merge: [Resource]
    state: "{{ account_onboarding_state }}"
    lock: "{{ account_onboarding_lock or omit }}"
    expected_account: "{{ account_onboarding_central_account or omit }}"
  when: _account_onboarding_central_role | length > 0
  register: _account_onboarding_central_result
