package batch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
)

type job struct{ weight, runCount int }

func getJobWeight(j *job) int { return j.weight }

func TestJobsRunOnceInSerialBatchesWithinMaxWeight(t *testing.T) {
	activeRunCounts := map[string]*atomic.Int32{"0": {}, "1": {}, "2": {}}
	group := NewGroup(10, getJobWeight, func(key string, jobs []*job) {
		defer activeRunCounts[key].Add(-1)
		concurrentRunCount, totalWeight := activeRunCounts[key].Add(1)-1, 0
		for _, j := range jobs {
			j.runCount, totalWeight = j.runCount+1, totalWeight+j.weight
		}
		if concurrentRunCount > 0 || (totalWeight > 10 && len(jobs) > 1) {
			t.Errorf("%d jobs of weight %d ran concurrently with %d other batches", len(jobs), totalWeight, concurrentRunCount)
		}
	})
	var callers sync.WaitGroup
	for i := range 300 {
		callers.Go(func() {
			j := &job{weight: 1 + i%12}
			if err := group.SubmitJob(t.Context(), fmt.Sprint(i%3), j); err != nil || j.runCount != 1 {
				t.Errorf("a job ran %d times: %v", j.runCount, err)
			}
		})
	}
	callers.Wait()
}

func TestCancelledJobIsSkipped(t *testing.T) {
	var executedCount atomic.Int32
	group := NewGroup(10, getJobWeight, func(_ string, jobs []*job) { executedCount.Add(int32(len(jobs))) })
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := group.SubmitJob(cancelledCtx, "", &job{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := group.SubmitJob(t.Context(), "", &job{}); err != nil || executedCount.Load() != 1 {
		t.Errorf("%d jobs ran: %v", executedCount.Load(), err)
	}
}
