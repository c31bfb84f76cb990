---
# What set_stats publishes for the account.
_account_onboarding_report:
  state: "{{ account_onboarding_state }}"
  check_mode: "{{ ansible_check_mode }}"
  failed: "{{ not _account_onboarding_finished }}"
  changed: "{{ _account_onboarding_changes.values() | flatten | length > 0 }}"
  changes: "{{ _account_onboarding_changes }}"

_account_onboarding_changes:
  log_bucket: >-
    {{ _account_onboarding_bucket_result.results | default([]) | select('changed')
       | map(attribute='_account_onboarding_grant.statement.Sid') | list }}
  kms_key: >-
    {{ _account_onboarding_key_result.results | default([]) | select('changed')
       | map(attribute='_account_onboarding_grant.statement.Sid') | list }}
  topic: >-
    {{ _account_onboarding_topic_result.results | default([]) | select('changed')
       | map(attribute='_account_onboarding_grant.statement.Sid') | list }}
  central_role: >-
    {{ ['added', 'updated', 'removed'] | select('in', _account_onboarding_central_result)
       | map('extract', _account_onboarding_central_result) | flatten }}
  account_role: >-
    {{ ['added', 'updated', 'removed'] | select('in', _account_onboarding_trust_result)
       | map('extract', _account_onboarding_trust_result) | flatten }}
  managed_policies: >-
    {{ ['attached', 'detached'] | select('in', _account_onboarding_attach_result)
       | map('extract', _account_onboarding_attach_result) | flatten | map(attribute='policy_arn') | list }}
