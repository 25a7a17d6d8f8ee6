package projection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/storage/redisstore"
)

// scanPageSize is the number of orders per CompareNextPage call, which blocks Redis for a few milliseconds.
const scanPageSize = 1000

// ConsistencyScan is the state of one scan that compares a sale's buyer records, buyer log and waitlists in Redis
// with its orders in the ledger. It takes no lock. The zero value starts at the first order.
type ConsistencyScan struct {
	// IsDone is true once the scan has compared every order that was projected when it began.
	IsDone        bool
	ComparedCount int

	afterVersion, throughVersion int64
	// buyerHashes is the sorted buyer log as of epoch and throughVersion.
	epoch       string
	buyerHashes []uint32
}

// CompareNextPage compares the next scanPageSize orders. It describes the first difference, or advances scan if there
// is none. It returns ErrLagExceeded if the projection is being rebuilt.
func (p Projector) CompareNextPage(
	ctx context.Context, saleID string, scan *ConsistencyScan,
) (difference string, err error) {
	if scan.epoch == "" {
		if err := p.beginScan(ctx, saleID, scan); err != nil {
			return "", err
		}
	}
	orders, err := p.Database.Orders.ListChanges(ctx, saleID, scan.afterVersion, scanPageSize)
	if err != nil {
		return "", err
	}
	orders = slices.DeleteFunc(orders, func(order sale.Order) bool { return order.Version > scan.throughVersion })
	difference, err = p.compareOrders(ctx, saleID, scan, orders)
	if difference != "" || err != nil {
		scan.epoch = "" // forces the next call to reload buyerHashes
		return difference, err
	}
	scan.ComparedCount += len(orders)
	if len(orders) < scanPageSize {
		scan.IsDone, scan.buyerHashes = true, nil
	} else {
		scan.afterVersion = orders[len(orders)-1].Version
	}
	return "", nil
}

func (p Projector) beginScan(ctx context.Context, saleID string, scan *ConsistencyScan) error {
	header, err := p.getBuyerRecords(ctx, saleID, nil)
	if err != nil {
		return err
	}
	scan.buyerHashes, err = p.RedisStore.GetBuyerLog(ctx, saleID, header.BuyerLogBytes)
	if err != nil {
		return err
	}
	slices.Sort(scan.buyerHashes)
	scan.epoch, scan.throughVersion = header.Epoch, header.Cursor
	return nil
}

func (p Projector) getBuyerRecords(
	ctx context.Context, saleID string, buyers []string,
) (redisstore.BuyerRecords, error) {
	records, err := p.RedisStore.GetBuyerRecords(ctx, saleID, buyers)
	if err == nil && records.Epoch == "" {
		err = ErrLagExceeded
	}
	return records, err
}

func (p Projector) compareOrders(
	ctx context.Context, saleID string, scan *ConsistencyScan, orders []sale.Order,
) (string, error) {
	currentSale, err := p.Database.Sales.GetSale(ctx, saleID)
	if err != nil {
		return "", err
	}
	// Erasure deletes the buyer's record, and creates none for the pseudonym.
	orders = slices.DeleteFunc(slices.Clone(orders), func(order sale.Order) bool { return sale.IsErased(order.Buyer) })
	buyers := make([]string, len(orders))
	for i := range orders {
		buyers[i] = orders[i].Buyer
	}
	projectedRecords, err := p.getBuyerRecords(ctx, saleID, buyers)
	switch {
	case err != nil:
		return "", err
	case projectedRecords.Epoch != scan.epoch:
		return "", ErrLagExceeded
	case projectedRecords.MismatchedOrderID != "":
		return fmt.Sprintf("a waitlist in Redis has an incorrect bit for order %s", projectedRecords.MismatchedOrderID), nil
	}
	// Most buyers have one order, so their record equals its entry and needs no second query.
	writer, mismatchedRecords, mismatchedBuyers := wire.NewEntryWriter(currentSale), map[string]string{}, []string{}
	for i := range orders {
		if _, isLogged := slices.BinarySearch(scan.buyerHashes, wire.HashBuyer(buyers[i])); !isLogged {
			return fmt.Sprintf("the buyer log in Redis lacks the buyer of order %s", orders[i].ID), nil
		}
		if projectedRecords.Records[i] != writer.FormatEntry(&orders[i]) {
			mismatchedRecords[buyers[i]], mismatchedBuyers = projectedRecords.Records[i], append(mismatchedBuyers, buyers[i])
		}
	}
	// The ledger is read after Redis, so a buyer with no order version above the cursor has no write in flight.
	buyerOrders, err := p.Database.Orders.ListOrdersByBuyers(ctx, saleID, mismatchedBuyers)
	if err != nil {
		return "", err
	}
	ordersByBuyer := map[string][]*sale.Order{}
	for i := range buyerOrders {
		order := &buyerOrders[i]
		ordersByBuyer[order.Buyer] = append(ordersByBuyer[order.Buyer], order)
		if order.Version > projectedRecords.Cursor {
			delete(mismatchedRecords, order.Buyer)
		}
	}
	for buyer, record := range mismatchedRecords {
		// Each entry starts with its order id, and the orders are already sorted by id.
		entries := slices.Sorted(strings.FieldsFuncSeq(record, func(r rune) bool { return r == ';' }))
		if slices.EqualFunc(ordersByBuyer[buyer], entries, writer.MatchesEntry) {
			continue
		}
		var expectedEntries []string
		for _, order := range ordersByBuyer[buyer] {
			expectedEntries = append(expectedEntries, writer.FormatEntry(order))
		}
		expected := strings.Join(expectedEntries, ";")
		return fmt.Sprintf("a buyer record in Redis is %.300q, but the ledger has %.300q", record, expected), nil
	}
	return "", nil
}
