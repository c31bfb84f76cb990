---
- name: Check the answers
  ansible.builtin.assert:
    that: _account_onboarding_problems | length == 0
    fail_msg: "{{ _account_onboarding_problems | join(' ') }} Nothing was changed."
    quiet: true

# Results outlive the role, and an earlier account's must not be published for this one.
- name: Start with no results
  ansible.builtin.set_fact:
    _account_onboarding_bucket_result: {}
    _account_onboarding_key_result: {}
    _account_onboarding_topic_result: {}
    _account_onboarding_central_result: {}
    _account_onboarding_trust_result: {}
    _account_onboarding_attach_result: {}

- name: Change the policies
  block:
    # First, so that offboarding revokes central access even if the account can no longer be entered.
    - name: Work in the central account
      ansible.builtin.import_tasks: central.yml

    - name: Work in the new account
      ansible.builtin.import_tasks: account.yml
      when: account_onboarding_enter_account | bool
  always:
    - name: Publish what changed
      ansible.builtin.set_stats:
        data:
          account_onboarding: "{{ {_account_onboarding_id: _account_onboarding_report} }}"
