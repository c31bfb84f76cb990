---
- name: Add statements with amazon.aws, by reading, merging and writing the whole policy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: One for each item
      ansible.builtin.include_tasks: tasks/recipe_statement.yml
      loop: "{{ looped | default([]) }}"

    - name: One in the trust policy
      when: trust is defined
      block:
        - name: Read the role
          amazon.aws.iam_role_info:
            name: deployer
          register: role

        - name: Write its trust policy back with our statement
          amazon.aws.iam_role:
            name: deployer
            create_instance_profile: false
            purge_policies: false
            assume_role_policy_document: "{{ stored | combine({'Statement': stored.Statement + [trust]}) | to_json }}"
          vars:
            stored: "{{ role.iam_roles[0].assume_role_policy_document }}"
