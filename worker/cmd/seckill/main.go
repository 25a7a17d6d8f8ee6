// Command seckill runs every role of the flash-sale system and the operator's tools.
package main

import "seckill/worker/internal/cli"

func main() { cli.Main() }
