---
# It writes nothing, and read-only credentials will do. To hold a playbook against AWS, run that with --check --diff.
- name: Fail if a shared policy has been edited by hand, has lost a statement, or names a deleted role
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    policies:
      - arn:aws:s3:::example-logs
    # Removals that were meant: the event id of the write, or the Sid.
    intended: []
  tasks:
    - name: Read each policy and its lock record
      sharedpolicy.aws.policy_statement_info:
        arn: "{{ item }}"
      loop: "{{ policies }}"
      register: found

    - name: Read each policy's history
      sharedpolicy.aws.policy_history_info:
        arn: "{{ item }}"
        intended: "{{ intended }}"
      loop: "{{ policies }}"
      register: histories

    - name: Nothing is missing, and nothing was edited by hand
      ansible.builtin.assert:
        that:
          - not lost
          - not gaps
          - current.drift is not none and not edited
          - not current.deleted_principals
        fail_msg: >-
          Removed or changed by another tool: {{ lost }}. Gaps in the history: {{ gaps }}.
          {{ 'No recorded write to compare with' if current.drift is none else 'Edited by hand: ' ~ edited }}.
          Deleted principals: {{ current.deleted_principals }}.
        quiet: true
      vars:
        current: "{{ found.results[number] }}"
        history: "{{ histories.results[number] }}"
        lost: "{{ ((history.missing or []) + (history.altered or [])) | map(attribute='sid') | list }}"
        # A policy that nobody has written for 90 days is no cause for alarm.
        gaps: "{{ history.gaps | difference(['no_writes']) }}"
        accepted: "{{ history.writes | selectattr('event_id', 'in', intended) | list }}"
        accepted_sids: "{{ (accepted | map(attribute='added') | list + accepted | map(attribute='updated') | list
          + accepted | map(attribute='removed') | list) | flatten + intended }}"
        edited: "{{ (current.drift or []) | difference(accepted_sids) }}"
      loop: "{{ policies }}"
      loop_control:
        index_var: number
