name: stripelint
description: Finds the Stripe integration bugs that appear only when the network lies.
branding:
  icon: shield
  color: purple

inputs:
  paths:
    description: The files and folders to report on, one to a line.
    default: .
  since:
    description: Report only what is new since this revision. Check out with fetch-depth 0.
    default: ""
  args:
    description: More options, separated by spaces, such as "--fail-on error".
    default: ""
  sarif:
    description: Whether to upload every finding to code scanning, which needs security-events write.
    default: "false"
  python-version:
    description: The Python that runs stripelint. The job's own is left as it is.
    default: "3.13"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    # Inputs go through the environment, so that no branch's name is ever run as shell code.
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF: ${{ inputs.sarif }}
    - if: ${{ !cancelled() && steps.check.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        category: stripelint
