---
# What is wrong with the answers, found before the first write.
_account_onboarding_problems: "{{ _account_onboarding_checks | selectattr('fails') | map(attribute='message') | list }}"
_account_onboarding_checks:
  - fails: "{{ _account_onboarding_id is not match('[0-9]{12}$') }}"
    message: >-
      account_onboarding_account_id is '{{ account_onboarding_account_id }}', not 12 digits.
      YAML reads an unquoted id that starts with 0 as a different number, so quote it.
      With -e NAME=VALUE, a space ends the value, so use dashes or none.
  - fails: "{{ not _account_onboarding_sources or _account_onboarding_sources is not subset(_account_onboarding_known_sources) }}"
    message: >-
      account_onboarding_log_sources is '{{ account_onboarding_log_sources }}'.
      Choose from {{ _account_onboarding_known_sources | join(', ') }}, separated by commas or lines.
  - fails: "{{ _account_onboarding_key is not match('$|arn:[^:]+:kms:') }}"
    message: account_onboarding_kms_key must be the ARN of a KMS key or alias.
  - fails: "{{ _account_onboarding_topic is not match('$|arn:[^:]+:sns:') }}"
    message: account_onboarding_topic must be the ARN of an SNS topic.
  - fails: "{{ not _account_onboarding_role and (_account_onboarding_central_role or _account_onboarding_policies) | length > 0 }}"
    message: >-
      Set account_onboarding_account_role: it names the role in the new account
      that trusts the central role and gets the managed policies.
  - fails: >-
      {{ _account_onboarding_role is not match('[\w+=,.@/-]*$')
         or (account_onboarding_account_role or '') | trim is match('arn:[^:]+:iam::(?!' ~ _account_onboarding_id | regex_escape ~ ':)') }}
    message: account_onboarding_account_role must be the name of one role in the new account.
