#!/usr/bin/env bash
# Ansible's own checks. They run on a copy, because ansible-test does not follow the link in .build.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
copy=$work/ansible_collections/sharedpolicy/aws
mkdir -p "$copy"
git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -xf - -C "$copy"
cd "$copy"
exec </dev/null
export ANSIBLE_COLLECTIONS_PATH=$work ANSIBLE_HOME=$work/home PYTHONPATH=$work
version=$(sed -n 's/^version: //p' galaxy.yml)

step() { printf '\n== %s\n' "$1"; }

step "ansible-test sanity (the tests that need no download)"
offline=(action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames
  no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six)
python_version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
ansible-test sanity --local --python "$python_version" "${offline[@]/#/--test=}" 2>&1 | cat

step validate-modules
ansible_test=$(python -c 'import ansible_test; print(ansible_test.__path__[0])')
python "$ansible_test/_util/controller/sanity/validate-modules/validate.py" --arg-spec \
  --collection ansible_collections/sharedpolicy/aws --collection-version "$version" plugins/modules/*.py

step "antsibull-docs"
antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs=self .

step "galaxy-importer"
ansible-galaxy collection build --output-path "$work" | cat
printf '[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n' >"$work/importer.cfg"
(cd "$work" && GALAXY_IMPORTER_CONFIG=importer.cfg python -m galaxy_importer.main "sharedpolicy-aws-$version.tar.gz") >"$work/log" 2>&1 ||
  { cat "$work/log"; exit 1; }
# It exits with 0 after a warning.
if grep -E '^(WARNING|ERROR)' "$work/log"; then exit 1; fi
tail -n 1 "$work/log"

step ansible-lint
ansible-lint --offline --strict --nocolor 2>&1 | cat
