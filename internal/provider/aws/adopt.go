package aws

import (
	"context"
	"errors"
	"fmt"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
	"github.com/bulkhead/bulkhead/internal/provider/aws/machine"
)

func (p provider) Adopt(ctx context.Context, handover contract.Handover) error {
	infra, ok := handover.Infrastructure.(*awsv1.AWSCluster)
	if !ok {
		return fmt.Errorf("adopt an AWS cluster: its infrastructure is a %T", handover.Infrastructure)
	}
	account, err := identity.Connect(ctx, handover.Store, p.connector, infra)
	if err != nil {
		return err
	}
	errs := []error{cluster.Adopt(ctx, account, handover.Cluster, infra, handover.Original(Kinds().Cluster.Kind, infra.Name))}
	for _, obj := range handover.Machines {
		if typed, ok := obj.(*awsv1.AWSMachine); ok {
			errs = append(errs, machine.Adopt(ctx, account, cluster.OwnerOf(infra), typed))
		}
	}
	return errors.Join(errs...)
}
