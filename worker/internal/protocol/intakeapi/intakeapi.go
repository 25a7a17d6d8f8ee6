// Package intakeapi defines the requests that an edge's Go process sends to an intake.
package intakeapi

import "encoding/json"

const (
	// ReportsPath accepts a POST of a Report, and returns MySQL's time as JSON.
	ReportsPath = "/v1/reports"
	// ListChangesPath returns, as gob, the changes to the lists after the version in the query parameter "after".
	ListChangesPath = "/v1/lists"
)

// Report is a process's heartbeat, with the request counts accumulated since its previous report.
type Report struct {
	Process string `json:"process"`
	// Sequence increases from 1. A report that may have been lost is resent with the same Sequence.
	Sequence    int64           `json:"sequence"`
	Stopped     bool            `json:"stopped"`
	Description json.RawMessage `json:"description"`
	Counts      []RequestCount  `json:"counts"`
}

// RequestCount is the number of requests of one kind with one outcome in one second.
type RequestCount struct {
	Sale     string `json:"sale"`
	At       int64  `json:"at"`
	Request  string `json:"request"`
	Outcome  string `json:"outcome"`
	Requests int64  `json:"requests"`
	Tier     int    `json:"tier"`
	Backlog  int64  `json:"backlog"`
}
