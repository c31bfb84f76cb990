---
standin_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/standin.json"
standin: "{{ lookup('file', standin_file) | from_json }}"
