package demo

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"seckill/worker/internal/domain/sale"
)

// orderStore holds each order's state from its latest webhook. A real shop keeps it in its database.
type orderStore struct {
	mutex  sync.Mutex
	orders map[sale.OrderID]snapshot
}

type snapshot struct {
	State   sale.State
	Version int64
}

// recordOrder keeps the highest version, because webhooks may be delivered more than once and out of order.
func (s *orderStore) recordOrder(order sale.OrderView) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.orders == nil {
		s.orders = map[sale.OrderID]snapshot{}
	}
	if order.Version > s.orders[order.ID].Version {
		s.orders[order.ID] = snapshot{order.State, order.Version}
	}
}

func (s *orderStore) getSnapshot(id sale.OrderID) snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.orders[id]
}

func (s *shop) receiveWebhook(w http.ResponseWriter, r *http.Request) {
	// The signature covers the bytes as they were sent, so check it before parsing them.
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = s.verifier.Verify(body, r.Header)
	}
	var event struct {
		Data sale.OrderView `json:"data"`
	}
	if err == nil {
		err = json.Unmarshal(body, &event)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.orders.recordOrder(event.Data)
	if event.Data.State == sale.Paid {
		// This captures a payment whose pay response was lost.
		s.payments.finalizeCharge(event.Data.Reference, chargeCaptured)
	}
	w.WriteHeader(http.StatusNoContent)
}
