# Takes each issue labelled "epicloop" to one pull request, one job per epic.
#
# Copy this to .github/workflows/epicloop.yml on the default branch, and set:
#   variable EPICLOOP_SOURCE    a git URL to clone epicloop's source from
#   variable EPICLOOP_REF       optional: the tag, branch or commit to build
#   secret   ANTHROPIC_API_KEY
# Under Settings > Actions > General, let Actions create pull requests.
#
# The agent works from the issues' text and can reach both the key and the
# job's token. Label only epics whose authors you trust, and protect the
# default branch. The token reaches this repository alone, its pushes start no
# other workflow, and it cannot push a change under .github/workflows. To change
# any of that, add the secret EPICLOOP_TOKEN.
#
# On GitHub Enterprise Server, use the version of upload-artifact that it supports.
name: epicloop

on:
  issues:
    types: [labeled]
  workflow_dispatch:
    inputs:
      issue:
        description: The epic's issue number
        required: true
        type: string
      round:
        description: Counts the jobs that one epic has taken; leave it at 1
        default: "1"
        type: string

permissions:
  actions: write # to start the next job
  contents: write
  issues: write
  pull-requests: write

jobs:
  epic:
    name: Epic ${{ inputs.issue || github.event.issue.number }}
    if: github.event_name == 'workflow_dispatch' || github.event.label.name == 'epicloop'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    concurrency:
      group: epicloop-${{ inputs.issue || github.event.issue.number }}
      cancel-in-progress: false
    env:
      ISSUE: ${{ inputs.issue || github.event.issue.number }}
      ROUND: ${{ inputs.round || '1' }}
      MAX_ROUNDS: "4"
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # with feature/<slug>, if an earlier job pushed it
          token: ${{ secrets.EPICLOOP_TOKEN || github.token }}

      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false

      - name: Install epicloop and Claude Code
        env:
          SOURCE: ${{ vars.EPICLOOP_SOURCE }}
          REF: ${{ vars.EPICLOOP_REF || 'HEAD' }}
        run: |
          git clone --quiet -- "${SOURCE:?set the repository variable EPICLOOP_SOURCE}" "$RUNNER_TEMP/source"
          git -C "$RUNNER_TEMP/source" checkout --quiet "$REF"
          go -C "$RUNNER_TEMP/source" build -o "$RUNNER_TEMP/bin/" ./cmd/epicloop
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          npm install --global @anthropic-ai/claude-code
          git remote set-head origin --auto # tells epicloop which branch to stay off
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"

      # Install what your project's checks need here. The epic's check is the
      # project's usual test command; to name another, add --verify below.

      - name: Run the epic
        id: run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ secrets.EPICLOOP_TOKEN || github.token }}
          GH_ENTERPRISE_TOKEN: ${{ secrets.EPICLOOP_TOKEN || github.token }} # for Enterprise Server
        # Stop before GitHub ends the job, so that the steps below still run.
        # One INT pauses after the task in hand; without --foreground there would
        # be two. If that task outlasts the grace, only it is redone.
        run: |
          status=0
          timeout --foreground --signal=INT --kill-after=20m 320m \
            epicloop run --issue "$ISSUE" --host claude --result "$RUNNER_TEMP/result.json" || status=$?
          case $status in
            124 | 137) echo "unfinished=true" >> "$GITHUB_OUTPUT" ;;
            5) echo "::warning::The epic is paused or waits for a person; the result file says why." ;;
            *) exit "$status" ;; # 0 success, 3 partial, 4 failed
          esac

      # A failure to publish does not fail the run, but this machine is about to go.
      - name: Check that the work was published
        if: always() && steps.run.outputs.unfinished != 'true'
        run: jq --exit-status '.publish | (.push_error // .pr_error) | if . then error else true end' "$RUNNER_TEMP/result.json"

      # Shelved work is never pushed, and a push may have been refused.
      - name: Bundle what was not pushed
        if: always()
        run: |
          mkdir -p "$RUNNER_TEMP/kept"
          unpushed=(--branches '--glob=refs/epicloop/*' --not --remotes=origin)
          if [ -n "$(git rev-list -1 "${unpushed[@]}")" ]; then
            git bundle create --quiet "$RUNNER_TEMP/kept/work.bundle" "${unpushed[@]}"
            [ ! -d .git/lfs/objects ] || tar -cf "$RUNNER_TEMP/kept/lfs.tar" -C .git lfs/objects
            echo "::notice::Work that was not pushed is in this job's artifact, as kept/work.bundle."
          fi

      - name: Upload the result and the bundle
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: epicloop-result-${{ env.ISSUE }}-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/result.json
            ${{ runner.temp }}/kept
          if-no-files-found: warn

      - name: Go on in a new job
        if: steps.run.outputs.unfinished == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_ENTERPRISE_TOKEN: ${{ github.token }}
        run: |
          export GH_HOST="${GITHUB_SERVER_URL#https://}"
          if [ "$ROUND" -lt "$MAX_ROUNDS" ]; then
            gh workflow run epicloop.yml --raw-field "issue=$ISSUE" --raw-field "round=$((ROUND + 1))"
          else
            echo "::error::The epic is unfinished after $MAX_ROUNDS jobs. Run this workflow again to go on."
            exit 1
          fi
