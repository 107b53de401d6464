package corerules

import (
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const minStartupSeconds = 30

func defaultHealthCheck(check *clusterv1.MachineHealthCheck) {
	labelWithCluster(&check.ObjectMeta, check.Spec.ClusterName)
	if check.Spec.Checks.NodeStartupTimeoutSeconds == nil {
		check.Spec.Checks.NodeStartupTimeoutSeconds = new(clusterv1.DefaultNodeStartupTimeoutSeconds)
	}
}

func validateHealthCheck(check, old *clusterv1.MachineHealthCheck, found *rules.Findings) {
	spec, selector := check.Spec, specPath.Child("selector")
	checkClusterName(spec.ClusterName, found)
	parseSelector(selector, spec.Selector, found)
	if isEmpty(spec.Selector) {
		found.Refuse(selector, "is empty; name the machines to watch, such as by the label %s", clusterv1.MachineDeploymentNameLabel)
	}
	if other, ok := spec.Selector.MatchLabels[clusterv1.ClusterNameLabel]; ok && other != spec.ClusterName {
		found.Refuse(selector.Child("matchLabels").Key(clusterv1.ClusterNameLabel), "is %q, but spec.clusterName is %q; make them the same", other, spec.ClusterName)
	}
	if seconds := spec.Checks.NodeStartupTimeoutSeconds; seconds != nil && *seconds > 0 && *seconds < minStartupSeconds {
		found.Refuse(specPath.Child("checks", "nodeStartupTimeoutSeconds"), "no node starts that fast; allow at least %d seconds, or 0 for no limit", minStartupSeconds)
	}

	trigger, path := spec.Remediation.TriggerIf, specPath.Child("remediation", "triggerIf")
	found.Amount(path.Child("unhealthyLessThanOrEqualTo"), trigger.UnhealthyLessThanOrEqualTo)
	var least, most int
	if _, err := fmt.Sscanf(trigger.UnhealthyInRange, "[%d-%d]", &least, &most); err == nil && least > most {
		found.Refuse(path.Child("unhealthyInRange"), "runs backwards; write [%d-%d]", most, least)
	}
	if old != nil {
		keepCluster(spec.ClusterName, old.Spec.ClusterName, found)
	}
}

func relateHealthCheck(ctx context.Context, near rules.Neighbours, check *clusterv1.MachineHealthCheck) error {
	_, err := near.Need(ctx, specPath.Child("clusterName"), "Cluster", check.Spec.ClusterName, &clusterv1.Cluster{})
	return err
}
