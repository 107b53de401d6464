package awssim

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(func(r *request, in *ec2.TerminateInstancesInput) (*ec2.TerminateInstancesOutput, error) {
		changes, err := r.switchPower(in.InstanceIds, shuttingDown, terminated, pending, running, stopping, stopped)
		return &ec2.TerminateInstancesOutput{TerminatingInstances: changes}, err
	})
	handle(func(r *request, in *ec2.StopInstancesInput) (*ec2.StopInstancesOutput, error) {
		changes, err := r.switchPower(in.InstanceIds, stopping, stopped, running)
		return &ec2.StopInstancesOutput{StoppingInstances: changes}, err
	})
	handle(func(r *request, in *ec2.StartInstancesInput) (*ec2.StartInstancesOutput, error) {
		changes, err := r.switchPower(in.InstanceIds, pending, running, stopped)
		return &ec2.StartInstancesOutput{StartingInstances: changes}, err
	})
}

const (
	pending      = ec2types.InstanceStateNamePending
	running      = ec2types.InstanceStateNameRunning
	shuttingDown = ec2types.InstanceStateNameShuttingDown
	terminated   = ec2types.InstanceStateNameTerminated
	stopping     = ec2types.InstanceStateNameStopping
	stopped      = ec2types.InstanceStateNameStopped
)

var stateCodes = map[ec2types.InstanceStateName]int32{pending: 0, running: 16, shuttingDown: 32, terminated: 48, stopping: 64, stopped: 80}

func renderState(state ec2types.InstanceStateName) *ec2types.InstanceState {
	return &ec2types.InstanceState{Name: state, Code: new(stateCodes[state])}
}

func wrongState(i *Instance) error {
	return refuse("IncorrectInstanceState", "The instance '%s' is %s, which does not allow this operation.", i.ID, i.State)
}

// switchPower takes instances that are in one of the from states through via, on their way to goal.
func (r *request) switchPower(ids []string, via, goal ec2types.InstanceStateName, from ...ec2types.InstanceStateName) ([]ec2types.InstanceStateChange, error) {
	if len(ids) == 0 {
		return nil, refuse("InvalidParameterCombination", "No instances specified")
	}
	for _, id := range ids {
		instance, err := instances.get(r.Instances, &id)
		if err != nil {
			return nil, err
		}
		if instance.State != via && instance.State != goal && !slices.Contains(from, instance.State) {
			return nil, wrongState(instance)
		}
	}
	delay, reason := r.delays.Shutdown, "Client.UserInitiatedShutdown"
	if via == pending {
		delay, reason = r.delays.Boot, ""
	}
	return each(ids, func(id string) ec2types.InstanceStateChange {
		instance := r.Instances[id]
		previous := renderState(instance.State)
		if slices.Contains(from, instance.State) {
			instance.State, instance.StateReason = via, reason
			r.schedule(delay, instanceSettles, id)
		}
		return ec2types.InstanceStateChange{InstanceId: &id, PreviousState: previous, CurrentState: renderState(instance.State)}
	}), nil
}

func (r *request) settleInstance(id string) {
	instance := r.Instances[id]
	if instance == nil {
		return
	}
	switch instance.State {
	case pending:
		if instance.Started.IsZero() {
			instance.BootData = r.bootData(instance)
		}
		instance.State, instance.Started = running, r.now
	case stopping:
		instance.State = stopped
	case shuttingDown:
		r.terminate(instance)
	}
}

func (r *request) terminate(instance *Instance) {
	for _, id := range instance.Interfaces {
		if eni := r.Interfaces[id]; eni.DeleteOnTermination {
			r.removeInterface(id)
		} else {
			eni.Instance = ""
		}
	}
	for _, id := range instance.Volumes {
		if volume := r.Volumes[id]; volume.DeleteOnTermination {
			delete(r.Volumes, id)
		} else {
			volume.Instance = ""
		}
	}
	for _, group := range r.TargetGroups {
		group.Targets = slices.DeleteFunc(group.Targets, func(t Target) bool { return t.ID == instance.ID })
	}
	for _, balancer := range r.ClassicBalancers {
		balancer.Instances = without(balancer.Instances, instance.ID)
	}
	instance.State, instance.Interfaces, instance.Volumes, instance.UserData, instance.BootData = terminated, nil, nil, nil, nil
	r.schedule(tombstoneLife, instanceExpires, instance.ID)
	if group, found := r.groupOf(instance.ID); found {
		r.schedule(scalingPause, groupScales, group.ID)
	}
}
