package benchmark

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// roleLimitMegabytes is the memory target for a Go role or an nginx worker.
const roleLimitMegabytes = 150

func (b *bench) writeReport(ctx context.Context, writer io.Writer) error {
	allSeries := groupBySeries(b.samples)
	environment, environmentErr := b.describeEnvironment(ctx)
	memory, memoryErr := b.buildMemoryTable()
	_, err := fmt.Fprintf(writer, "\n%s\n%s\nCPU microseconds per request, user and system:\n\n%s\n"+
		"Peak resident memory over the whole run:\n\n%s",
		environment, buildResultTable(allSeries), buildCPUTable(allSeries), memory)
	return errors.Join(environmentErr, memoryErr, err)
}

// table is a Markdown table whose first row is the header.
type table [][]string

func (t table) String() string {
	var text strings.Builder
	for i, row := range t {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

func buildResultTable(allSeries []series) table {
	t := table{{"workload", "median", "p99", "ratio", "range of rounds", "floor", "goal", "verdict"}}
	for _, rounds := range allSeries {
		firstSample := rounds[0]
		getValue := func(result sample) float64 { return result.value }
		metric, format, unit := getValue, formatNumber, " "+firstSample.unit
		if firstSample.reference != "" {
			metric, unit = func(result sample) float64 { return result.ratio }, ""
			format = func(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }
		}
		minValue, median, maxValue := rounds.getRange(metric)
		bound := "≥ "
		if firstSample.target.isUpperBound {
			bound = "≤ "
		}
		p99Millis := rounds.getMedian(func(result sample) float64 { return toMilliseconds(result.p99) })
		t = append(t, []string{
			firstSample.name,
			formatNumber(rounds.getMedian(getValue)) + " " + firstSample.unit,
			formatOptionalCell(firstSample.p99 > 0, formatNumber(p99Millis)+" ms"),
			formatOptionalCell(firstSample.reference != "", format(median)+" of "+firstSample.reference),
			format(minValue) + "–" + format(maxValue),
			formatOptionalCell(firstSample.target.floorValue > 0, bound+format(firstSample.target.floorValue)+unit),
			formatOptionalCell(firstSample.target.targetValue > 0, format(firstSample.target.targetValue)+unit),
			firstSample.target.formatVerdict(median),
		})
	}
	return t
}

func formatOptionalCell(isPresent bool, cell string) string {
	if isPresent {
		return cell
	}
	return ""
}

func buildCPUTable(allSeries []series) table {
	t := table{append(append([]string{"workload"}, processGroupNames...), "sum")}
	for _, rounds := range allSeries {
		if rounds[0].cpu == nil {
			continue
		}
		row, sum := []string{rounds[0].name}, 0.0
		for _, groupName := range processGroupNames {
			cost := rounds.getMedian(func(result sample) float64 { return result.cpu[groupName] })
			row, sum = append(row, formatNumber(cost)), sum+cost
		}
		t = append(t, append(row, formatNumber(sum)))
	}
	return t
}

func (b *bench) buildMemoryTable() (table, error) {
	processes, err := b.listProcesses()
	if err != nil {
		return nil, err
	}
	processes["nginx worker"] = processes["nginx"][1:]
	limit := newMaximumTarget(roleLimitMegabytes)
	t := table{{"process", "peak", "limit", "verdict"}}
	for _, name := range []string{"nginx worker", "edge", "intake", "consumer", "admin"} {
		peak, err := readPeakMegabytes(processes[name])
		if err != nil {
			return t, err
		}
		t = append(t, []string{
			name, formatNumber(peak) + " MB", formatNumber(limit.floorValue) + " MB", limit.formatVerdict(peak),
		})
	}
	return t, nil
}
