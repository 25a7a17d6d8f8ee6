package redisstore

import (
	"context"
	"errors"

	"github.com/redis/rueidis"

	"seckill/lua"
)

const scanCount = 2000

// RemoveSale deletes every key of a sale. It invalidates the sale's hash first and deletes it last, so that an
// interrupted removal can be detected and retried.
func (s *Store) RemoveSale(ctx context.Context, saleID string) error {
	key := formatSaleKey(saleID)
	err := s.executeCommands(ctx, saleID, func(ctx context.Context, client rueidis.Client) error {
		command := client.B().Hdel().Key(key).Field("ready", "cursor", "revision", "last_change").Build()
		return client.Do(ctx, command).Error()
	})
	if err != nil {
		return err
	}
	node, err := s.findSaleNode(ctx, saleID)
	if err != nil {
		return err
	}
	// Every UNLINK is sent to node and includes the guard key. During a slot migration the scan would miss keys;
	// node then rejects the command, and the hash remains.
	unlinkKeys := func(keys []string) error {
		return s.executeCommands(ctx, saleID, func(ctx context.Context, _ rueidis.Client) error {
			return node.Do(ctx, node.B().Unlink().Key(append(keys, key+lua.Wire.Keys.Guard)...).Build()).Error()
		})
	}
	if err := s.scanKeys(ctx, saleID, node, key+":*", unlinkKeys); err != nil {
		return err
	}
	return unlinkKeys([]string{key})
}

// scanKeys passes each non-empty page of the node's keys that match pattern to visit.
func (s *Store) scanKeys(
	ctx context.Context, saleID string, node rueidis.Client, pattern string, visitKeys func(keys []string) error,
) error {
	for page := (rueidis.ScanEntry{}); ; {
		err := s.executeCommands(ctx, saleID, func(ctx context.Context, _ rueidis.Client) (err error) {
			command := node.B().Scan().Cursor(page.Cursor).Match(pattern).Count(scanCount).Build()
			page, err = node.Do(ctx, command).AsScanEntry()
			return err
		})
		if err == nil && len(page.Elements) > 0 {
			err = visitKeys(page.Elements)
		}
		if err != nil || page.Cursor == 0 {
			return err
		}
	}
}

func (s *Store) findSaleNode(ctx context.Context, saleID string) (node rueidis.Client, err error) {
	err = s.executeCommands(ctx, saleID, func(ctx context.Context, client rueidis.Client) (err error) {
		node, err = findKeyNode(ctx, client, formatSaleKey(saleID))
		return err
	})
	return node, err
}

// findKeyNode returns a client of the node that owns key's slot. The other nodes respond with a redirection.
func findKeyNode(ctx context.Context, client rueidis.Client, key string) (rueidis.Client, error) {
	nodes := client.Nodes()
	candidates := make(chan rueidis.Client, len(nodes))
	for _, node := range nodes {
		go func() {
			if node.Do(ctx, node.B().Exists().Key(key).Build()).Error() != nil {
				candidates <- nil
			} else {
				candidates <- node
			}
		}()
	}
	for range nodes {
		if node := <-candidates; node != nil {
			return node, nil
		}
	}
	return nil, errors.New("no reachable node owns the sale's hash slot")
}

// DeleteBuyerRecord deletes a buyer's record, unless it has an open order.
func (s *Store) DeleteBuyerRecord(ctx context.Context, saleID, buyer string) (bool, error) {
	var reply struct {
		IsDeleted bool `json:"erased"`
	}
	err := s.RunScript(ctx, "erase_buyer", saleID, map[string]string{"buyer": buyer}, &reply)
	return reply.IsDeleted, err
}
