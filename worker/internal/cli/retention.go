package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

type buyerEraseCommand struct {
	buyerArguments    `embed:""`
	Force             bool `help:"${erase_force_help}"`
	confirmationFlags `embed:""`
}

func (*buyerEraseCommand) Help() string {
	return `The orders remain, under a pseudonym, so the audit still passes. Exits with 1, and prints the reason,
if the id is retained anywhere. Safe to repeat.

Example:

    seckill buyer erase +8613800138000`
}

var erasureBlockerHints = map[sale.ErasureBlocker]string{
	sale.OpenOrder:   "they have an open order; cancel it, or wait until it has ended",
	sale.SaleRunning: "it is not closed; wait, or add --force, which resets their purchase limit",
	sale.OnBlockList: "erasing them would end the block; add --force for that",
}

func (c *buyerEraseCommand) Run(ctx context.Context) error {
	if err := c.confirmAction(ctx, fmt.Sprintf("erase the buyer %q", c.Buyer)); err != nil {
		return err
	}
	var result adminapi.BuyerErasure
	err := callAndPrint(c.apiCommand, writeBuyerErasure, func(api *adminapi.Client) (adminapi.BuyerErasure, error) {
		var err error
		result, err = api.EraseBuyer(ctx, adminapi.ErasureRequest{Buyer: c.Buyer, Force: c.Force})
		return result, err
	})
	if err == nil && len(result.Retained) > 0 {
		return errors.New("some sales or lists still contain the buyer id")
	}
	return err
}

func writeBuyerErasure(writer io.Writer, result *adminapi.BuyerErasure) {
	fmt.Fprintf(writer, "Erased from orders: %d. Taken off lists: %d.\n", result.Orders, result.ListEntries)
	for _, reference := range result.Retained {
		location := "in sale " + reference.Sale
		if reference.Sale == "" {
			location = "on the block list"
		}
		fmt.Fprintf(writer, "Kept %s: %s.\n", location, erasureBlockerHints[reference.Reason])
	}
}

type saleEraseCommand struct {
	saleArguments     `embed:""`
	confirmationFlags `embed:""`
}

func (*saleEraseCommand) Help() string {
	return `The sale must be closed and have no open order. The orders remain, under pseudonyms, so the audit still
passes. If it is interrupted, run it again.

Example:

    seckill export demo -o orders.csv && seckill sale erase demo`
}

func (c *saleEraseCommand) Run(ctx context.Context) error {
	if err := c.confirmAction(ctx, fmt.Sprintf("erase every buyer id in the sale %q", c.Sale)); err != nil {
		return err
	}
	writeResult := func(writer io.Writer, result *adminapi.SaleErasure) {
		fmt.Fprintf(writer, "Erased the buyer from %d orders, invitations and captchas. None remain.\n", result.Erased)
	}
	return callAndPrint(c.apiCommand, writeResult, func(api *adminapi.Client) (result adminapi.SaleErasure, _ error) {
		progress := newProgress(1, "Erasing")
		defer progress.Close()
		for {
			step, err := api.EraseSale(ctx, c.Sale)
			result.Erased += step.Erased
			if err != nil || step.Remaining == 0 {
				return result, err
			}
			progress.ChangeMax(result.Erased + step.Remaining)
			_ = progress.Set(result.Erased)
		}
	})
}

type saleDeleteCommand struct {
	saleArguments `embed:""`
}

func (*saleDeleteCommand) Help() string {
	return `A sale that has orders is not deleted, unless it was created with "test: true". Coupons and invitations are
deleted with it.

Example:

    seckill sale delete rehearsal-k3v9x2mq7d4t`
}

func (c *saleDeleteCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeDeletionResult, func(api *adminapi.Client) (deletionResult, error) {
		return deletionResult{c.Sale}, api.DeleteSale(ctx, c.Sale)
	})
}

type deletionResult struct {
	Deleted string `json:"deleted"`
}

func writeDeletionResult(writer io.Writer, result *deletionResult) {
	fmt.Fprintf(writer, "Deleted %s.\n", quoteIfUnprintable(result.Deleted))
}
