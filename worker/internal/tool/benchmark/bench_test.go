package benchmark

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"seckill/worker/internal/tool/loadgen"
)

func TestARatioIsTheMedianOfThePerRoundRatios(t *testing.T) {
	var samples []sample
	for _, round := range [][2]float64{{100_000, 80_000}, {50_000, 35_000}, {120_000, 60_000}} {
		ceilingSample := sample{name: "ceiling", value: round[0], unit: "responses/s"}
		stampedeSample := sample{name: "stampede", value: round[1], unit: "responses/s"}
		samples = append(samples, ceilingSample, stampedeSample.compareWith(ceilingSample, newMinimumTarget(0.75, 0.85)))
	}
	samples = append(samples, sample{name: "expiry", value: 2, unit: "s", target: newMaximumTarget(5)},
		sample{name: "expiry", value: 3, unit: "s"})

	actual := buildResultTable(groupBySeries(samples)).String()

	for _, expected := range []string{
		"| ceiling | 100,000 responses/s |  |  | 50,000–120,000 |  |  |  |\n",
		"| stampede | 60,000 responses/s |  | 0.70 of ceiling | 0.50–0.80 | ≥ 0.75 | 0.85 | **missed** |\n",
		"| expiry | 2.5 s |  |  | 2–3 | ≤ 5 s |  | met |\n",
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("no row %q in\n%s", expected, actual)
		}
	}
}

func TestOneUnexpectedStatusFailsARun(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	target, err := loadgen.ParseTarget(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	requests := target.PrepareRequests(newGetCall("/"), make([]loadgen.Buyer, 10)...)
	load := loadgen.Load{Connections: 2}
	if _, err := sendRequests(t.Context(), target, load, requests, statusCounts{404: 10}); err != nil {
		t.Error(err)
	}
	if _, err := sendRequests(t.Context(), target, load, requests, statusCounts{404: 9, 202: 1}); err == nil {
		t.Error("ten 404 responses matched the expectation of nine 404s and one 202")
	}
}

func TestTheBareNginxCopiesTheEdgesSocketSettingsWithoutLua(t *testing.T) {
	config, err := buildBareConfig(`worker_processes 3;
		events { worker_connections 900; }
		http {
			keepalive_requests 5000;
			server {
				listen 127.0.0.1:1 reuseport backlog=99;
				location / { content_by_lua_block { work() } }
			}
		}`, "127.0.0.1:2")
	if err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{
		"worker_processes 3;", "worker_connections 900;", "keepalive_requests 5000;",
		"listen 127.0.0.1:2 reuseport backlog=99;",
	} {
		if !strings.Contains(config, expected) || strings.Contains(config, "lua") {
			t.Errorf("expected %q and no Lua in\n%s", expected, config)
		}
	}
}
