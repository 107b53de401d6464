package topology

import (
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

type (
	checks  = clusterv1.MachineHealthCheckChecks
	trigger = clusterv1.MachineHealthCheckRemediationTriggerIf
)

func healthSpec(c checks, t trigger) *clusterv1.MachineHealthCheckSpec {
	return &clusterv1.MachineHealthCheckSpec{Checks: c, Remediation: clusterv1.MachineHealthCheckRemediation{TriggerIf: t}}
}

// controlPlaneHealth returns nil for no health check. A topology's own replaces the class's whole.
func controlPlaneHealth(class *clusterv1.ControlPlaneClass, asked *clusterv1.ControlPlaneTopology) *clusterv1.MachineHealthCheckSpec {
	switch own, inherited := &asked.HealthCheck, &class.HealthCheck; {
	case !ptr.Deref(own.Enabled, true):
		return nil
	case own.IsDefined():
		return healthSpec(checks(own.Checks), trigger(own.Remediation.TriggerIf))
	case inherited.IsDefined():
		return healthSpec(checks(inherited.Checks), trigger(inherited.Remediation.TriggerIf))
	}
	return nil
}

// groupHealth is controlPlaneHealth for workers.
func groupHealth(class *clusterv1.MachineDeploymentClass, asked *clusterv1.MachineDeploymentTopology) *clusterv1.MachineHealthCheckSpec {
	switch own, inherited := asked.HealthCheck, &class.HealthCheck; {
	case !ptr.Deref(own.Enabled, true):
		return nil
	case hasChecks(own):
		return healthSpec(checks(own.Checks), trigger(own.Remediation.TriggerIf))
	case inherited.IsDefined():
		return healthSpec(checks(inherited.Checks), trigger(inherited.Remediation.TriggerIf))
	}
	return nil
}

// hasChecks leaves out maxInFlight, which belongs to the deployment and must not blank the class's checks.
func hasChecks(health clusterv1.MachineDeploymentTopologyHealthCheck) bool {
	health.Remediation.MaxInFlight = nil
	return health.IsDefined()
}

// addHealthCheck gives a control plane or deployment the health check of its own name, if spec is not nil.
func (e *expander) addHealthCheck(of *part, spec *clusterv1.MachineHealthCheckSpec, machineLabels map[string]string) {
	if spec == nil {
		return
	}
	check := &clusterv1.MachineHealthCheck{Spec: *spec}
	check.Spec.ClusterName = e.cluster.Name
	check.Spec.Selector.MatchLabels = e.ownMetadata(clusterv1.ObjectMeta{Labels: machineLabels}).Labels
	e.mark(check, of.object.GetName(), clusterv1.ObjectMeta{})
	e.parts = append(e.parts, &part{object: check, path: of.path.Child("healthCheck")})
}
