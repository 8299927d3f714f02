#!/usr/bin/env bash
# The GitHub Action: installs this checkout, annotates the findings, and ends with stripelint's status.
set -euo pipefail

if [[ $INPUT_SARIF != true && $INPUT_SARIF != false ]]; then
  echo "::error::The input 'sarif' must be true or false."
  exit 2
fi

# -I keeps the analysed project, which is the working directory, from being imported.
venv=$RUNNER_TEMP/stripelint
python=$venv/bin/python
if [[ ${RUNNER_OS:-} == Windows ]]; then python=$venv/Scripts/python; fi
"$BASE_PYTHON" -I -m venv "$venv"
"$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

read -r -d '' -a options <<<"$INPUT_ARGS" || true
paths=(--)
while read -r path; do
  if [[ -n $path ]]; then paths+=("$path"); fi
done <<<"$INPUT_PATHS"

stripelint() {
  "$python" -I -m stripelint ${options[@]+"${options[@]}"} "$@" "${paths[@]}"
}

annotate=(--output-format github)
# The first push of a branch gives zeros for the commit before it.
if [[ ! $INPUT_SINCE =~ ^0*$ ]]; then annotate+=("--since=$INPUT_SINCE"); fi
status=0
stripelint "${annotate[@]}" || status=$?

# Code scanning closes each alert that an upload lacks. So this has the old findings too, and a run
# that failed uploads nothing.
if [[ $INPUT_SARIF == true && $status -le 1 ]]; then
  file=$RUNNER_TEMP/stripelint.sarif
  stripelint --output-format sarif --output-file "$file" --exit-zero
  echo "sarif-file=$file" >>"$GITHUB_OUTPUT"
fi
exit "$status"
