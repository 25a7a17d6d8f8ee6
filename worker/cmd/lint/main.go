// Command lint runs the style checks that golangci-lint lacks.
package main

import "seckill/worker/internal/tool/lint"

func main() { lint.Main() }
