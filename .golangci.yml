version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, revive, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
