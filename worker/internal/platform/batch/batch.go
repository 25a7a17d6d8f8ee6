// Package batch coalesces the jobs that are submitted while an earlier batch is running.
package batch

import (
	"context"
	"sync"
	"time"
)

// Group runs one batch at a time for each key. A job for an idle key runs immediately.
type Group[Job any] struct {
	runBatch  func(key string, jobs []Job)
	getWeight func(Job) int
	maxWeight int

	mutex  sync.Mutex
	queues map[string][]*batch[Job] // a key is present while its drainQueue goroutine runs
}

type batch[Job any] struct {
	jobs       []Job
	contexts   []context.Context
	weight     int
	doneSignal chan struct{}
}

// NewGroup returns a group whose batches weigh at most maxWeight, unless a single job exceeds it. runBatch stores each
// job's result in the job.
func NewGroup[Job any](maxWeight int, getWeight func(Job) int, runBatch func(key string, jobs []Job)) *Group[Job] {
	return &Group[Job]{runBatch: runBatch, getWeight: getWeight, maxWeight: maxWeight, queues: map[string][]*batch[Job]{}}
}

// SubmitJob blocks until job has run or ctx ends. After an error the job may still run, and must not be read.
func (g *Group[Job]) SubmitJob(ctx context.Context, key string, job Job) error {
	weight := g.getWeight(job)
	g.mutex.Lock()
	queue, isRunning := g.queues[key]
	if len(queue) == 0 || queue[len(queue)-1].weight+weight > g.maxWeight {
		queue = append(queue, &batch[Job]{doneSignal: make(chan struct{})})
		g.queues[key] = queue
	}
	lastBatch := queue[len(queue)-1]
	lastBatch.jobs = append(lastBatch.jobs, job)
	lastBatch.contexts = append(lastBatch.contexts, ctx)
	lastBatch.weight += weight
	g.mutex.Unlock()
	if !isRunning {
		go g.drainQueue(key)
	}
	select {
	case <-lastBatch.doneSignal:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Group[Job]) drainQueue(key string) {
	for nextBatch := g.dequeueBatch(key); nextBatch != nil; nextBatch = g.dequeueBatch(key) {
		// Skipping cancelled jobs keeps the queue short during an outage.
		var jobs []Job
		for i, job := range nextBatch.jobs {
			if nextBatch.contexts[i].Err() == nil {
				jobs = append(jobs, job)
			}
		}
		if len(jobs) > 0 {
			g.runBatch(key, jobs)
		}
		close(nextBatch.doneSignal)
		if nextBatch.weight < g.maxWeight/4 {
			time.Sleep(g.getDelay())
		}
	}
}

// When many keys are active, each sleeps after a small batch so that its next batch can fill. Otherwise the fixed cost
// of many small batches saturates the CPU. The delay is 0 if only one key is active.
const (
	delayPerOtherKey = 2 * time.Millisecond
	maxDelay         = 400 * time.Millisecond
)

func (g *Group[Job]) getDelay() time.Duration {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return min(maxDelay, time.Duration(len(g.queues)-1)*delayPerOtherKey)
}

func (g *Group[Job]) dequeueBatch(key string) *batch[Job] {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	queue := g.queues[key]
	if len(queue) == 0 {
		delete(g.queues, key)
		return nil
	}
	nextBatch := queue[0]
	queue[0], g.queues[key] = nil, queue[1:]
	return nextBatch
}
