---
- name: The account's role trusts the central role
  sharedpolicy.aws.iam_policy_statement:
    role: "{{ _account_onboarding_role_arn }}"
    trust: true
    # One Sid for each central role, so that a second one does not replace the first.
    sid: "OnboardingTrust{{ _account_onboarding_central_role | basename | lower | regex_replace('[^a-z0-9]', '') | capitalize }}"
    statement:
      Effect: Allow
      Principal: {AWS: "{{ _account_onboarding_central_result.arn }}"}
      Action: sts:AssumeRole
    state: "{{ account_onboarding_state }}"
    assume_role: "{{ _account_onboarding_assume_role }}"
    expected_account: "{{ _account_onboarding_id }}"
    lock: "{{ account_onboarding_account_lock or omit }}"
  when: _account_onboarding_central_role | length > 0
  register: _account_onboarding_trust_result

- name: The account's role has the managed policies
  sharedpolicy.aws.iam_policy_attach:
    roles: ["{{ _account_onboarding_role_arn }}"]
    policies: "{{ _account_onboarding_policies }}"
    state: "{{ account_onboarding_state }}"
    assume_role: "{{ _account_onboarding_assume_role }}"
    expected_account: "{{ _account_onboarding_id }}"
  when: _account_onboarding_policies | length > 0
  register: _account_onboarding_attach_result
