package orders

import (
	"context"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// PutCoupon creates a coupon or replaces its terms. Redis holds no coupons, so nothing is projected.
func (service *Service) PutCoupon(
	ctx context.Context, saleID string, terms sale.CouponTerms, precondition sale.Precondition,
) (mysqlstore.CouponWrite, error) {
	return service.database.Coupons.PutCoupon(ctx, saleID, terms, precondition)
}

// DeleteCoupon deletes a coupon that no open or paid order references.
func (service *Service) DeleteCoupon(ctx context.Context, saleID, code string) (didExist bool, err error) {
	return service.database.Coupons.DeleteCoupon(ctx, saleID, code)
}
