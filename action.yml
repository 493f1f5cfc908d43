name: Helm prove
description: Shows whether a pull request's tests fail without its change, and whether it weakens the suite.
branding: {icon: check-circle, color: blue}

inputs:
  test-command:
    description: Runs the suite, from the root. By default, the project's own set-up, lint and test commands.
    default: ""
  setup-command:
    description: Installs dependencies in the clean checkout.
    default: ""
  lint-commands:
    description: Checks to run before the suite, one a line.
    default: ""
  junit-xml:
    description: The report that the suite writes, as a file, a folder or a glob.
    default: ""
  probes:
    description: Whether to try stubs in place of the changed functions.
    default: "true"
  fail-on-flags:
    description: Whether a flag fails the step, as a failed suite always does.
    default: "true"
  directory:
    description: The project's folder, from the workspace.
    default: "."

outputs:
  result:
    description: One of clean, flagged and failed. It is empty if no proof could be made.
    value: ${{ steps.prove.outputs.result }}

runs:
  using: composite
  steps:
    - id: commits
      name: Fetch the history of the pull request
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        HELM_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        HELM_HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
      run: |
        refuse() { echo "::error title=Helm::$1"; exit 2; }
        case $GITHUB_EVENT_NAME in
        pull_request | merge_group) ;;
        pull_request_target) refuse "pull_request_target would run a fork's code with your secrets. Use pull_request." ;;
        *) refuse "There is no pull request to prove. Run this on pull_request or merge_group." ;;
        esac
        git rev-parse --git-dir >/dev/null 2>&1 || refuse "There is no checkout here. Put actions/checkout before this step."
        # The default checkout is one merge commit. A fork's commits are in this repository too, under refs/pull.
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          fetch=(git fetch --quiet --no-recurse-submodules --unshallow)
        elif git cat-file -e "$HELM_BASE" 2>/dev/null && git cat-file -e "$HELM_HEAD" 2>/dev/null; then
          fetch=(true)
        else
          fetch=(git fetch --quiet --no-recurse-submodules)
        fi
        GIT_TERMINAL_PROMPT=0 "${fetch[@]}" origin "$(git rev-parse HEAD)" "$HELM_BASE" "$HELM_HEAD" ||
          refuse "The history could not be fetched. Give actions/checkout fetch-depth: 0."
        # The event may name an older commit of the base than the one that GitHub merged with.
        if [ "$(git rev-parse --verify --quiet 'HEAD^2')" = "$HELM_HEAD" ]; then
          HELM_BASE=$(git rev-parse 'HEAD^1')
        fi
        printf 'base=%s\nhead=%s\n' "$HELM_BASE" "$HELM_HEAD" >>"$GITHUB_OUTPUT"

    - id: prove
      name: Prove it
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        HELM_BASE: ${{ steps.commits.outputs.base }}
        HELM_HEAD: ${{ steps.commits.outputs.head }}
        HELM_TEST: ${{ inputs.test-command }}
        HELM_SETUP: ${{ inputs.setup-command }}
        HELM_LINT: ${{ inputs.lint-commands }}
        HELM_JUNIT: ${{ inputs.junit-xml }}
        HELM_PROBES: ${{ inputs.probes }}
        HELM_FAIL_ON_FLAGS: ${{ inputs.fail-on-flags }}
      run: |
        exec 2>&1 # the runner keeps no order between two streams
        for helm_switch in "$HELM_PROBES" "$HELM_FAIL_ON_FLAGS"; do
          case $helm_switch in
          true | false) ;;
          *) echo "::error title=Helm::probes and fail-on-flags each take true or false." && exit 2 ;;
          esac
        done
        set -- --github --base "$HELM_BASE" --head "$HELM_HEAD"
        [ -z "$HELM_TEST" ] || set -- "$@" --test-command "$HELM_TEST"
        [ -z "$HELM_SETUP" ] || set -- "$@" --setup-command "$HELM_SETUP"
        [ -z "$HELM_JUNIT" ] || set -- "$@" --junit-xml "$HELM_JUNIT"
        [ "$HELM_PROBES" = true ] || set -- "$@" --no-probes
        while read -r helm_line; do
          [ -z "$helm_line" ] || set -- "$@" --lint-command "$helm_line"
        done <<<"$HELM_LINT"

        # Whatever the tests print is shown while the runner obeys no command. They never see the token.
        helm_token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        helm_code=0
        echo "::stop-commands::$helm_token"
        helm_annotations=$(HELMCTL_HOME="$RUNNER_TEMP/helmctl" "$GITHUB_ACTION_PATH/bin/helmctl" prove "$@") ||
          helm_code=$?
        printf '\n::%s::\n%s\n' "$helm_token" "$helm_annotations"
        if [ "$HELM_FAIL_ON_FLAGS" = false ] && grep -qx result=flagged "$GITHUB_OUTPUT"; then
          exit 0
        fi
        exit "$helm_code"
