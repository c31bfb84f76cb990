---
- name: Check the answers
  ansible.builtin.assert:
    that: _account_onboarding_problems | length == 0
    fail_msg: "{{ _account_onboarding_problems | join(' ') }} Nothing was changed."
    quiet: true

# Results outlive the role, and an earlier account's must not be published for this one.
- name: Start with no results
  ansible.builtin.set_fact:
    _account_onboarding_finished: false
    _account_onboarding_bucket_result: {}
    _account_onboarding_key_result: {}
    _account_onboarding_topic_result: {}
    _account_onboarding_central_result: {}
    _account_onboarding_trust_result: {}
    _account_onboarding_attach_result: {}

- name: Change the policies
  block:
    # The central policy needs the exact ARN, path and letter case included. A typo stops here, before any write.
    - name: Look up the account's role
      sharedpolicy.aws.policy_statement_info:
        arn: "{{ _account_onboarding_role_arn }}"
        assume_role: "{{ _account_onboarding_assume_role }}"
        lock: {backend: none}
      when:
        - account_onboarding_enter_account | bool
        - _account_onboarding_role | length > 0
      register: _account_onboarding_role_lookup
      failed_when: _account_onboarding_role_lookup.arn is undefined and account_onboarding_state == 'present'

    # First, so that offboarding revokes central access even if the account can no longer be entered.
    - name: Work in the central account
      ansible.builtin.import_tasks: central.yml

    - name: Work in the new account
      ansible.builtin.import_tasks: account.yml
      when: account_onboarding_enter_account | bool

    - name: Note that every part has run
      ansible.builtin.set_fact:
        _account_onboarding_finished: true
  always:
    - name: Publish what changed
      ansible.builtin.set_stats:
        data:
          account_onboarding: "{{ {_account_onboarding_id: _account_onboarding_report} }}"
