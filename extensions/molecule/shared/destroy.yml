---
- name: Stop the stand-in
  hosts: localhost
  gather_facts: false
  vars_files: [vars/standin.yml]
  tasks:
    # The file can outlive its process, whose id may have been given to another.
    - name: End its process, if that id is still the stand-in's
      ansible.builtin.shell:
        cmd: case "$(ps -ww -o args= -p {{ standin.pid }})" in *tests.support.serve*) kill {{ standin.pid }} ;; esac
      when: standin_file is file
      changed_when: true

    - name: Forget it
      ansible.builtin.file:
        path: "{{ standin_file }}"
        state: absent
