version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, funlen, misspell, nilnesserr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen, unparam]
      # Cluster API has deprecated these two, but cluster-autoscaler and v1beta1 clients still read them.
      - linters: [staticcheck]
        text: 'SA1019: \S*(MachinePhaseFailed|[sS]tatus\.Version) is deprecated'
  settings:
    funlen: {lines: 80, statements: 55}
    nolintlint: {require-explanation: true, require-specific: true}
    forbidigo:
      forbid:
        - {pattern: ^context\.TODO$, msg: "pass the caller's context, or deadlines mean nothing"}
        - {pattern: ^time\.Sleep$, msg: "report pending, or wait on a channel that a context can end"}
        - {pattern: ^(log|klog)\.Fatal, msg: return an error}
    depguard:
      rules:
        sdks-stay-at-the-boundary:
          files: [$all, "!**/internal/cloud/**", "!**/internal/sandbox/**", "!**/test/**", "!$test"]
          deny:
            - {pkg: github.com/aws/, desc: use the values of internal/cloud/aws}
            - {pkg: github.com/gophercloud/, desc: use the values of internal/cloud/openstack}
        api-stands-alone:
          files: ["**/api/**"]
          deny:
            - {pkg: github.com/bulkhead/bulkhead/internal, desc: api is public}
        base-layer:
          files: ["**/internal/plan/**", "**/internal/fault/**"]
          list-mode: lax
          allow: [github.com/bulkhead/bulkhead/internal/plan, github.com/bulkhead/bulkhead/internal/fault]
          deny:
            - {pkg: github.com/bulkhead/bulkhead/internal, desc: plan and fault are the lowest layer}
        shared-layer:
          files:
            - "**/internal/guard/**"
            - "**/internal/contract/**"
            - "**/internal/cloud/**"
            - "**/internal/workload/**"
            - "**/internal/manifest/**"
            - "**/internal/kubeadm/**"
            - "**/internal/template/**"
            - "!$test"
          deny:
            - &controllers {pkg: github.com/bulkhead/bulkhead/internal/controller, desc: only commands wire core controllers}
            - &providers {pkg: github.com/bulkhead/bulkhead/internal/provider, desc: reach providers through internal/contract}
            - &server {pkg: github.com/bulkhead/bulkhead/internal/server, desc: only commands know which store is in use}
            - &sandbox {pkg: github.com/bulkhead/bulkhead/internal/sandbox, desc: product code has no branch for a simulation}
            - &cli {pkg: github.com/bulkhead/bulkhead/internal/cli, desc: commands are the top layer}
            - &engine {pkg: github.com/bulkhead/bulkhead/internal/engine, desc: wiring is the top layer}
        core-controllers:
          files: ["**/internal/controller/**", "!$test"]
          deny:
            - *providers
            - *server
            - *sandbox
            - *cli
            - *engine
            - {pkg: github.com/bulkhead/bulkhead/internal/cloud, desc: reach providers through internal/contract}
            - {pkg: github.com/bulkhead/bulkhead/api/aws, desc: reach providers through internal/contract}
            - {pkg: github.com/bulkhead/bulkhead/api/openstack, desc: reach providers through internal/contract}
        aws-provider:
          files: ["**/internal/provider/aws/**", "!$test"]
          deny: [*controllers, *server, *sandbox, *cli, *engine, {pkg: github.com/bulkhead/bulkhead/internal/provider/openstack, desc: providers are independent}]
        openstack-provider:
          files: ["**/internal/provider/openstack/**", "!$test"]
          deny: [*controllers, *server, *sandbox, *cli, *engine, {pkg: github.com/bulkhead/bulkhead/internal/provider/aws, desc: providers are independent}]
        server-and-sandbox:
          files: ["**/internal/server/**", "**/internal/sandbox/**", "!$test"]
          deny: [*controllers, *providers, *cli, *engine]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/bulkhead/bulkhead]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
