version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, revive, unconvert, usetesting]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error, and Flush returns it.
      exclude-functions:
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
