package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"

	"github.com/alecthomas/kong"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("coupon", groupSales, "List, set, retire and delete a sale's coupons.", &couponCommand{})
}

type couponCommand struct {
	List     couponListCommand   `cmd:"" help:"List the coupons and how often each is used."`
	Set      couponSetCommand    `cmd:"" help:"Create a coupon, or replace its terms."`
	Retire   couponActiveCommand `cmd:"" help:"Stop new orders from using a coupon. Existing orders keep their discount."`
	Activate couponActiveCommand `cmd:"" help:"Undo 'retire'."`
	Delete   couponDeleteCommand `cmd:"" help:"Delete a coupon."`
}

func writeCoupons(writer io.Writer, coupons ...adminapi.Coupon) {
	writeRow(writer, "CODE", "OFF", "USED", "USES", "ACTIVE")
	for _, coupon := range coupons {
		discount := coupon.AmountOff
		if discount == "" {
			discount = coupon.PercentOff + "%"
		}
		writeRow(writer, coupon.Code, discount, coupon.Used, coupon.Uses, coupon.Active == nil || *coupon.Active)
	}
}

type couponListCommand struct {
	saleArguments `embed:""`
}

func (*couponListCommand) Help() string {
	return `Example:

    seckill coupon list demo`
}

func (c *couponListCommand) Run(ctx context.Context) error {
	writeResult := func(writer io.Writer, result *adminapi.CouponPage) { writeCoupons(writer, result.Coupons...) }
	return callAndPrint(c.apiCommand, writeResult, func(api *adminapi.Client) (adminapi.CouponPage, error) {
		for result := (adminapi.CouponPage{Coupons: []adminapi.Coupon{}}); ; {
			page, err := api.ListCoupons(ctx, c.Sale, result.Next)
			result.Coupons, result.Next = append(result.Coupons, page.Coupons...), page.Next
			if err != nil || len(page.Coupons) < adminapi.MaxPageSize {
				return result, err
			}
		}
	})
}

type couponSetCommand struct {
	saleArguments `embed:""`
	Code          string `arg:"" help:"The code that buyers enter; case-insensitive."`
	AmountOff     string `xor:"off" required:"" placeholder:"AMOUNT" help:"Discount per order, in the sale's currency."`
	PercentOff    string `xor:"off" required:"" placeholder:"N" help:"Discount in percent, instead of --amount-off."`
	Uses          int    `required:"" placeholder:"N" help:"Maximum number of orders with this coupon."`
}

func (*couponSetCommand) Help() string {
	return `A retired coupon stays retired.

Examples:

    seckill coupon set demo EARLY --percent-off 12.5 --uses 100
    seckill coupon set demo SORRY --amount-off 20.00 --uses 1`
}

func (c *couponSetCommand) Run(ctx context.Context) error {
	terms := sale.CouponTerms{Code: c.Code, AmountOff: c.AmountOff, PercentOff: c.PercentOff, Uses: c.Uses}
	return callAndPrint(c.apiCommand, writeCoupon, func(api *adminapi.Client) (adminapi.Coupon, error) {
		currentCoupon, err := api.GetCoupon(ctx, c.Sale, c.Code)
		if err != nil && !adminapi.HasStatus(err, http.StatusNotFound) {
			return currentCoupon, err
		}
		return replaceCoupon(ctx, api, c.Sale, currentCoupon, terms)
	})
}

func writeCoupon(writer io.Writer, coupon *adminapi.Coupon) { writeCoupons(writer, *coupon) }

// replaceCoupon stores terms if the coupon still has current.ETag. A zero current means that it must not exist.
func replaceCoupon(
	ctx context.Context, api *adminapi.Client, saleID string, currentCoupon adminapi.Coupon, terms sale.CouponTerms,
) (adminapi.Coupon, error) {
	newCoupon, err := api.ReplaceCoupon(ctx, saleID, terms, currentCoupon.ETag)
	if adminapi.HasStatus(err, http.StatusPreconditionFailed) {
		return newCoupon, fmt.Errorf("the coupon was edited during this command; see `seckill coupon list`: %w", err)
	}
	if err == nil && reflect.DeepEqual(newCoupon.CouponTerms, currentCoupon.CouponTerms) {
		reportUnchanged("the coupon already had these terms")
	}
	return newCoupon, err
}

// couponActiveCommand implements both "retire" and "activate".
type couponActiveCommand struct {
	saleArguments `embed:""`
	Code          string `arg:"" help:"The coupon's code."`
}

func (*couponActiveCommand) Help() string {
	return `Examples:

    seckill coupon retire demo EARLY
    seckill coupon activate demo EARLY`
}

func (c *couponActiveCommand) Run(ctx context.Context, kongCtx *kong.Context) error {
	return callAndPrint(c.apiCommand, writeCoupon, func(api *adminapi.Client) (adminapi.Coupon, error) {
		currentCoupon, err := api.GetCoupon(ctx, c.Sale, c.Code)
		if err != nil {
			return currentCoupon, err
		}
		terms := currentCoupon.CouponTerms
		terms.Active = new(kongCtx.Selected().Name == "activate")
		return replaceCoupon(ctx, api, c.Sale, currentCoupon, terms)
	})
}

type couponDeleteCommand struct {
	saleArguments `embed:""`
	Code          string `arg:"" help:"The coupon's code."`
}

func (*couponDeleteCommand) Help() string {
	return `Exits with 1 if the sale has no such coupon, or an open or paid order has it.

Example:

    seckill coupon delete demo EARLY`
}

func (c *couponDeleteCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeDeletionResult, func(api *adminapi.Client) (deletionResult, error) {
		// The DELETE succeeds for an unknown code, and its Seckill-Changed header is also false after a retry.
		if _, err := api.GetCoupon(ctx, c.Sale, c.Code); err != nil {
			return deletionResult{}, err
		}
		return deletionResult{sale.NormalizeCouponCode(c.Code)}, api.DeleteCoupon(ctx, c.Sale, c.Code)
	})
}
