// Command bench runs the benchmarks.
package main

import "seckill/worker/internal/tool/benchmark"

func main() { benchmark.Main() }
