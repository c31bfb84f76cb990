---
- name: Start the stand-in
  hosts: localhost
  gather_facts: false
  vars_files: [vars/standin.yml]
  tasks:
    - name: Start it in the background
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.support.serve, "{{ standin_file }}"]
        chdir: "{{ playbook_dir }}/../../.."
      async: 900
      poll: 0
      changed_when: true

    - name: Wait until it is ready
      ansible.builtin.wait_for:
        path: "{{ standin_file }}"
        timeout: 120
