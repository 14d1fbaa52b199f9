version: 1
summary: GitHub's repositories, releases and APIs
offer: {secrets: [GH_TOKEN, GITHUB_TOKEN]}
read:
  - GET HEAD github.com
  - GET HEAD api.github.com
  - POST github.com/*/*/git-upload-pack
  # This also begins an upload, whose transfer is among the writes.
  - POST github.com/*/*/info/lfs/objects/batch
  - POST lfs.github.com/*/*/objects/batch
  - POST gist.github.com/**/git-upload-pack
downloads:
  - codeload.github.com
  - raw.githubusercontent.com
  - media.githubusercontent.com
  - objects.githubusercontent.com
  - release-assets.githubusercontent.com
  - github-cloud.githubusercontent.com
  - github-cloud.s3.amazonaws.com
  - patch-diff.githubusercontent.com
  - gist.github.com
  - gist.githubusercontent.com
  # The logs and artifacts of Actions. Anyone can rent another name under blob.core.windows.net, so
  # these are just the accounts that api.github.com/meta lists.
  - results-receiver.actions.githubusercontent.com/rest/runs/**
  - productionresultssa0.blob.core.windows.net
  - productionresultssa1.blob.core.windows.net
  - productionresultssa2.blob.core.windows.net
  - productionresultssa3.blob.core.windows.net
  - productionresultssa4.blob.core.windows.net
  - productionresultssa5.blob.core.windows.net
  - productionresultssa6.blob.core.windows.net
  - productionresultssa7.blob.core.windows.net
  - productionresultssa8.blob.core.windows.net
  - productionresultssa9.blob.core.windows.net
  - productionresultssa10.blob.core.windows.net
  - productionresultssa11.blob.core.windows.net
  - productionresultssa12.blob.core.windows.net
  - productionresultssa13.blob.core.windows.net
  - productionresultssa14.blob.core.windows.net
  - productionresultssa15.blob.core.windows.net
  - productionresultssa16.blob.core.windows.net
  - productionresultssa17.blob.core.windows.net
  - productionresultssa18.blob.core.windows.net
  - productionresultssa19.blob.core.windows.net
write:
  - POST github.com/*/*/git-receive-pack
  - POST github.com/*/*/info/lfs/**
  - POST lfs.github.com
  - PUT github-cloud.s3.amazonaws.com
  - POST PUT PATCH DELETE api.github.com/repos/**
  - POST PUT PATCH DELETE api.github.com/repositories/**
  - POST api.github.com/user/repos
  - POST api.github.com/orgs/*/repos
  - POST uploads.github.com/repos/**
graphql:
  - endpoint: api.github.com/graphql
    # What the REST routes above can do too: nothing to an account, organisation or enterprise.
    write: [
      "*Issue", "*IssueComment", "*PullRequest", "*PullRequestAutoMerge", "*PullRequestBranch",
      "*PullRequestReview*", "*ReviewThread", "*Labelable", "*Assignable", "*Lockable", "*Reaction",
      addComment, "requestReviews*", markPullRequestReadyForReview, convertPullRequestToDraft,
      createLabel, updateLabel, deleteLabel, createRef, updateRef, updateRefs, deleteRef,
      createCommitOnBranch, createLinkedBranch, mergeBranch,
      createRepository, cloneTemplateRepository, updateRepository, archiveRepository,
      unarchiveRepository,
    ]
logins:
  - github.com/login/**
  - github.com/session/**
  - gist.github.com/auth/**
  - api.github.com/app/installations/*/access_tokens/**
  - api.github.com/applications/**
  - api.github.com/authorizations/**
  - api.github.com/copilot_internal/**
  - api.github.com/**/actions/runners/*-token
  - api.github.com/**/actions/runners/generate-jitconfig
  # A key that the sandbox adds would outlast its placeholder.
  - POST api.github.com/user/keys
  - POST api.github.com/repos/*/*/keys
  - POST api.github.com/repositories/*/keys
captures:
  lfs:
    from:
      - POST github.com/**/info/lfs/objects/batch*/**
      - POST lfs.github.com/**/objects/batch*/**
    take: [json:/objects/*/actions/*/header/Authorization]
    optional: true
    to:
      - github.com/*/*/info/lfs/**
      - lfs.github.com
      - github-cloud.s3.amazonaws.com
      - github-cloud.githubusercontent.com
      - media.githubusercontent.com
      - objects.githubusercontent.com
secrets:
  GH_TOKEN: &token
    to:
      - github.com
      - api.github.com
      - codeload.github.com
      - lfs.github.com
      - uploads.github.com
      - raw.githubusercontent.com
    shape: ghp_<36 alphanumeric>
    from: {command: [gh, auth, token, --hostname, github.com]}
    files:
      variable: GIT_CONFIG_SYSTEM
      text: |
        [include]
          path = /etc/gitconfig
        [credential "https://github.com"]
          helper =
          helper = "!echo username=x-access-token; echo password=<placeholder>; :"
  GITHUB_TOKEN: *token
