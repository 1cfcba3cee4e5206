# A GitHub Actions workflow for a repository that has app.yaml and app.test.yaml, as in manual/tutorial.md.
# Copy it to .github/workflows/. manual/pipeline.md lists the variables to set.
name: Deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  STACK: app
  TEMPLATE: app.yaml
  SCENARIO: app.test.yaml

defaults:
  run:
    shell: bash

jobs:
  # This job has no AWS credentials, so it is safe for any pull request.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Fetch CommandRunner
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.COMMANDRUNNER_REPOSITORY }}
          ref: ${{ vars.COMMANDRUNNER_REF }}
          token: ${{ secrets.COMMANDRUNNER_TOKEN || github.token }}
          path: .commandrunner
          persist-credentials: false

      # This caches Go's build too, so only the first run compiles the AWS SDK.
      - uses: actions/setup-go@v6
        with:
          go-version-file: .commandrunner/go.mod
          cache-dependency-path: .commandrunner/go.sum

      - name: Install the command line and cfn-lint
        run: |
          make -C .commandrunner install PREFIX="$RUNNER_TEMP"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          pipx install 'cfn-lint>=1.59'

      - name: Allow the user namespaces that the sandbox needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Lint
        run: |
          commandrunner schema "$RUNNER_TEMP/schemas"
          cfn-lint --registry-schemas "$RUNNER_TEMP/schemas" --ignore-checks W3005 --template "$TEMPLATE"

      - name: Play the scenario
        run: commandrunner test "$SCENARIO"

      # In a pull request, HEAD^ is the branch that it would be merged into.
      - name: Plan and rehearse the update from the previous commit
        run: |
          if git cat-file -e "HEAD^:$TEMPLATE" 2> /dev/null; then
            git worktree add --quiet --detach "$RUNNER_TEMP/previous" HEAD^
            commandrunner plan "$RUNNER_TEMP/previous/$TEMPLATE" "$TEMPLATE"
            commandrunner try "$RUNNER_TEMP/previous/$TEMPLATE" "$TEMPLATE"
          else
            echo "The previous commit has no $TEMPLATE."
          fi

      - name: Keep the command line for the deployment
        if: github.event_name == 'push'
        uses: actions/upload-artifact@v4
        with:
          name: commandrunner
          path: ${{ runner.temp }}/bin/commandrunner

  deploy:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-24.04
    environment: production
    # A stack takes one update at a time.
    concurrency: deploy
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          name: commandrunner
          path: ${{ runner.temp }}/bin

      - name: Install the command line
        run: |
          chmod +x "$RUNNER_TEMP/bin/commandrunner"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}

      # The AWS CLI prints the change set's ARN, unless nothing changes.
      - name: Make a change set
        run: |
          aws cloudformation deploy --stack-name "$STACK" --template-file "$TEMPLATE" \
            --capabilities CAPABILITY_IAM --no-fail-on-empty-changeset --no-execute-changeset | tee "$RUNNER_TEMP/made"
          echo "CHANGE_SET=$(grep -o 'arn:[^ ]*:changeSet/[^ ]*' "$RUNNER_TEMP/made")" >> "$GITHUB_ENV"

      - name: Print the plan
        if: env.CHANGE_SET != ''
        run: commandrunner plan --change-set "$CHANGE_SET"

      - name: Deploy
        id: deploy
        if: env.CHANGE_SET != ''
        run: |
          status=$(aws cloudformation describe-stacks --stack-name "$STACK" --query 'Stacks[0].StackStatus' --output text)
          aws cloudformation execute-change-set --change-set-name "$CHANGE_SET"
          if [ "$status" = REVIEW_IN_PROGRESS ]; then
            aws cloudformation wait stack-create-complete --stack-name "$STACK"
          else
            aws cloudformation wait stack-update-complete --stack-name "$STACK"
          fi

      - name: Show the latest failures
        if: failure() && steps.deploy.outcome == 'failure'
        run: |
          aws cloudformation describe-stack-events --stack-name "$STACK" --max-items 100 --output text \
            --query "StackEvents[?ends_with(ResourceStatus, '_FAILED')].[Timestamp, LogicalResourceId, ResourceStatusReason]"

      # Replace this with a check of your own stack.
      - name: Check the stack
        run: |
          end=$(aws cloudformation describe-stacks --stack-name "$STACK" --output text \
            --query "Stacks[0].Outputs[?OutputKey=='End'].OutputValue")
          test "$end" = 2030-01-31
