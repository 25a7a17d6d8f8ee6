version: "2"

run:
  allow-parallel-runners: true
  build-tags: [chaos, cluster]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: seckill
    goimports:
      local-prefixes: [seckill]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - lll # 120 columns
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling] # an unchecked Close, Flush, Remove or print

  settings:
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allow-types-before: "*testing.T,testing.TB" }]
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: file-length-limit
          arguments: [{ max: 400 }]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-naming

    # A layer imports only layers to its right: cli, tool, role, service, storage, protocol, platform, domain.
    depguard:
      rules:
        tool:
          files: ["**/internal/tool/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/tool/, seckill/worker/internal/role/, seckill/worker/internal/service/, seckill/worker/internal/storage/, seckill/worker/internal/protocol/, seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        role:
          files: ["**/internal/role/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/service/, seckill/worker/internal/storage/, seckill/worker/internal/protocol/, seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/service/, seckill/worker/internal/storage/, seckill/worker/internal/protocol/, seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/protocol/, seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        protocol:
          files: ["**/internal/protocol/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/protocol/, seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        platform:
          files: ["**/internal/platform/**", "!$test"]
          list-mode: lax
          allow: [seckill/worker/internal/platform/, seckill/worker/internal/domain/]
          deny: [{ pkg: seckill/worker/, desc: imports must follow the order of the layers }]
        domain:
          files: ["**/internal/domain/**", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/text/, go4.org/netipx, seckill/worker/internal/domain/]
        edge:
          files: ["**/internal/role/edge/**", "**/internal/service/heartbeat/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: seckill/worker/internal/storage/mysqlstore, desc: the edge reaches MySQL only through an intake }]
        testenv:
          files: ["!$test"]
          list-mode: lax
          deny: [{ pkg: seckill/worker/internal/testenv, desc: it is for tests }]
