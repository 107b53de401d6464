// Package helm is the child process of package chart. Importing it is all that a binary needs to do.
package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/utils/ptr"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/chart"
)

const (
	defaultTimeout = 10 * time.Minute
	// margin lets Helm record a failure before the parent ends it.
	margin           = 10 * time.Second
	longestComplaint = 600
)

func init() {
	if os.Getenv(chart.ChildVariable) == "" {
		return
	}
	// Helm prints progress, and the parent reads only a complaint.
	complaints := os.Stdout
	os.Stdout = os.Stderr
	var job chart.Job
	err := json.NewDecoder(os.Stdin).Decode(&job)
	if err == nil {
		err = run(job)
	}
	if err != nil {
		fmt.Fprintf(complaints, "%.*s", longestComplaint, err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

type session struct {
	chart.Job
	config  *action.Configuration
	timeout time.Duration
	wait    kube.WaitStrategy
}

func run(job chart.Job) error {
	s := session{Job: job, config: action.NewConfiguration(), timeout: defaultTimeout, wait: kube.HookOnlyStrategy}
	if job.Options.Timeout != nil {
		s.timeout = job.Options.Timeout.Duration
	}
	if !job.Deadline.IsZero() {
		s.timeout = min(s.timeout, time.Until(job.Deadline)-margin)
		// The parent may have died.
		time.AfterFunc(time.Until(job.Deadline), func() { os.Exit(1) })
	}
	if job.Options.Wait || job.Options.Atomic {
		s.wait = kube.StatusWatcherStrategy
	}
	if err := os.WriteFile("kubeconfig", job.Kubeconfig, 0o600); err != nil {
		return err
	}
	cluster := genericclioptions.NewConfigFlags(true)
	cluster.KubeConfig, cluster.Namespace = new("kubeconfig"), &job.Namespace
	if err := s.config.Init(cluster, job.Namespace, "secret"); err != nil {
		return err
	}
	found, err := s.config.Releases.Last(job.Release)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return err
	}
	last, _ := found.(*release.Release)
	present := last != nil && last.Info != nil && last.Info.Status != common.StatusUninstalled
	switch {
	case job.Uninstall && !present:
		return nil
	case job.Uninstall:
		return s.uninstall()
	case !present:
		return s.install()
	case last.Info.Status.IsPending() || last.Info.Status == common.StatusUninstalling:
		// One process at a time works on a cluster, so this one was interrupted. Helm would wait for it for ever.
		last.SetStatus(common.StatusFailed, "interrupted")
		if err := s.config.Releases.Update(last); err != nil {
			return err
		}
	}
	return s.upgrade()
}

func (s session) install() error {
	content, values, err := s.fetch()
	if err != nil {
		return err
	}
	o, install := s.Options, action.NewInstall(s.config)
	install.ReleaseName, install.Namespace, install.Replace = s.Release, s.Namespace, true
	install.Timeout, install.WaitStrategy, install.WaitForJobs, install.RollbackOnFailure = s.timeout, s.wait, o.WaitForJobs, o.Atomic
	install.DisableHooks, install.DisableOpenAPIValidation, install.SkipCRDs, install.TakeOwnership = o.DisableHooks, o.DisableOpenAPIValidation, o.SkipCRDs, o.TakeOwnership
	install.CreateNamespace, install.SkipSchemaValidation = ptr.Deref(o.Install.CreateNamespace, true), schemaLeavesChart(content)
	_, err = install.Run(content, values)
	return err
}

func (s session) upgrade() error {
	content, values, err := s.fetch()
	if err != nil {
		return err
	}
	o, upgrade := s.Options, action.NewUpgrade(s.config)
	upgrade.Namespace, upgrade.MaxHistory, upgrade.SkipSchemaValidation = s.Namespace, ptr.Deref(o.Upgrade.MaxHistory, 10), schemaLeavesChart(content)
	upgrade.Timeout, upgrade.WaitStrategy, upgrade.WaitForJobs, upgrade.RollbackOnFailure = s.timeout, s.wait, o.WaitForJobs, o.Atomic
	upgrade.DisableHooks, upgrade.DisableOpenAPIValidation, upgrade.SkipCRDs, upgrade.TakeOwnership = o.DisableHooks, o.DisableOpenAPIValidation, o.SkipCRDs, o.TakeOwnership
	upgrade.CleanupOnFail, upgrade.ReuseValues, upgrade.ResetThenReuseValues = o.Upgrade.CleanupOnFail, o.Upgrade.ReuseValues, o.Upgrade.ResetThenReuseValues
	// Given no values, Helm would keep the last ones.
	upgrade.ResetValues = o.Upgrade.ResetValues || (!upgrade.ReuseValues && !upgrade.ResetThenReuseValues)
	if upgrade.ForceReplace = o.Upgrade.Force; upgrade.ForceReplace {
		upgrade.ServerSideApply = "false"
	}
	_, err = upgrade.Run(s.Release, content, values)
	return err
}

func (s session) uninstall() error {
	o, uninstall := cmp.Or(s.Options.Uninstall, &helmv1.HelmUninstallOptions{}), action.NewUninstall(s.config)
	uninstall.Timeout, uninstall.WaitStrategy, uninstall.DisableHooks = s.timeout, s.wait, s.Options.DisableHooks
	uninstall.IgnoreNotFound, uninstall.KeepHistory, uninstall.Description = true, o.KeepHistory, o.Description
	_, err := uninstall.Run(s.Release)
	return err
}
