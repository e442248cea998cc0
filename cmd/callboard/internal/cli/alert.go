package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/protocol/wire"
)

type alertCommands struct {
	adminFlags

	Create     alertCreate     `cmd:"" help:"Send a project's events to a URL, and show the signing secret once." example:"alert create https://hooks.slack.com/services/T0/B0/x --format slack --name oncall"`
	List       listInProject   `cmd:"" help:"List the alerts." example:"alert list --project shop"`
	Update     alertUpdate     `cmd:"" help:"Change an alert." example:"alert update oncall --min-severity high"`
	Delete     deleteInProject `cmd:"" help:"Delete an alert." example:"alert delete oncall"`
	Test       alertTest       `cmd:"" help:"Send an alert a test event." example:"alert test oncall"`
	Deliveries alertDeliveries `cmd:"" help:"List an alert's recent deliveries, the newest first." example:"alert deliveries oncall"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (alertCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Alerts, secretField: "secret", columns: []column{
		idColumn, nameColumn, projectColumn,
		{heading: "host", field: "host"},
		{heading: "format", field: "format"},
		{heading: "events", field: "events"},
		{heading: "min severity", field: "min_severity"},
		{heading: "monitor", field: "monitor"},
	}}
}

type alertSettings struct {
	NewName     *string `name:"name" env:"-" placeholder:"NAME" help:"A name to know it by."`
	Format      *string `env:"-" enum:"webhook,slack" placeholder:"FORMAT" help:"webhook (the default) or slack."`
	Events      *string `env:"-" placeholder:"EVENT,..." help:"Any of fix.drafted, fix.regressed and fix.escalated. A new alert has all, unless it is a monitor."`
	MinSeverity *string `env:"-" enum:"low,medium,high,critical" placeholder:"SEVERITY" help:"The lowest severity of a fix to send (default: medium)."`

	Measure *string  `env:"-" group:"Monitor" placeholder:"MEASURE" help:"A measure of the aggregate tool to watch, such as error_rate or sum(trace_cost_usd)."`
	Rows    *string  `env:"-" group:"Monitor" enum:"traces,spans" placeholder:"ROWS" help:"Measure traces (the default) or spans."`
	Where   *string  `env:"-" group:"Monitor" placeholder:"JSON" help:"Conditions, as the aggregate tool takes them."`
	Window  *string  `env:"-" group:"Monitor" placeholder:"DURATION" help:"How far back to measure, such as 1h or 1d."`
	Above   *float64 `env:"-" group:"Monitor" xor:"threshold" placeholder:"N" help:"Fire while the figure is above this."`
	Below   *float64 `env:"-" group:"Monitor" xor:"threshold" placeholder:"N" help:"Fire while the figure is below this."`
}

// fields returns the settings that were given.
func (s alertSettings) fields() (client.Fields, error) {
	fields, monitor := client.Fields{}, client.Fields{}
	setIfGiven(fields, "name", s.NewName)
	setIfGiven(fields, "format", s.Format)
	setIfGiven(fields, "min_severity", s.MinSeverity)
	if s.Events != nil {
		fields["events"] = splitList(*s.Events)
	}
	setIfGiven(monitor, "measure", s.Measure)
	setIfGiven(monitor, "rows", s.Rows)
	setIfGiven(monitor, "window", s.Window)
	setIfGiven(monitor, "above", s.Above)
	setIfGiven(monitor, "below", s.Below)
	if s.Where != nil {
		where := wire.Raw(cmp.Or(*s.Where, "null"))
		if !wire.Valid(where) {
			return nil, errors.New(`--where must be JSON, such as '[{"field": "workflow_name", "operator": "=", "value": "checkout"}]'`)
		}
		monitor["where"] = where
	}
	if len(monitor) > 0 {
		fields["monitor"] = monitor
	}
	return fields, nil
}

// readDestination returns an alert's URL, which it reads from standard input if it is given as "-".
// The URL is a secret, and a command line is seen by other users and kept in the shell's history.
func readDestination(stdio Stdio, given string) (string, error) {
	if given != "-" {
		return given, nil
	}
	if isTerminal(stdio.In) {
		fmt.Fprint(stdio.Err, "URL: ")
	}
	line, err := bufio.NewReader(stdio.In).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("cannot read the URL from standard input: %w", err)
	}
	return strings.TrimSpace(line), nil
}

type alertCreate struct {
	Destination string `arg:"" help:"The https URL to send events to, or - to read it from standard input."`
	projectFlags
	alertSettings
}

func (c alertCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields, err := c.fields()
	if err != nil {
		return err
	}
	if fields["url"], err = readDestination(admin.Stdio, c.Destination); err != nil {
		return err
	}
	if fields["project_id"], err = admin.resolveID(ctx, client.Projects, c.Project, c.orgFlag.scope()); err != nil {
		return err
	}
	if fields["format"] == "slack" {
		k.secretField = "" // Slack checks no signature.
	}
	return admin.create(ctx, k, fields)
}

type alertUpdate struct {
	nameArg
	projectFlags
	alertSettings
	Destination *string `env:"-" placeholder:"URL" help:"A new URL to send events to, or - to read it from standard input."`
	NoMonitor   bool    `env:"-" group:"Monitor" help:"Remove its monitor."`
}

func (c alertUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields, err := c.fields()
	if err != nil {
		return err
	}
	if c.Destination != nil {
		if fields["url"], err = readDestination(admin.Stdio, *c.Destination); err != nil {
			return err
		}
	}
	if c.NoMonitor {
		if fields["monitor"] != nil {
			return errors.New("--no-monitor removes the monitor, so it cannot go with a monitor's settings")
		}
		fields["monitor"] = nil
	}
	return admin.update(ctx, k, c.Name, c.scope(), fields)
}

// alertArg names an alert, which it may leave out if there is only one.
type alertArg struct {
	Name string `arg:"" optional:"" help:"Its name or id. Needed only to tell several apart."`
	projectFlags
}

var deliveryKind = resourceKind{columns: []column{
	{heading: "time", field: "time"}, {heading: "event", field: "type"}, {heading: "attempt", field: "attempt"},
	{heading: "outcome", field: "outcome"}, {heading: "status", field: "status"}, {heading: "error", field: "error"},
}}

type alertTest struct{ alertArg }

func (c alertTest) Run(ctx context.Context, admin *adminClient) error {
	id, err := admin.resolveID(ctx, client.Alerts, c.Name, c.scope())
	if err != nil {
		return err
	}
	delivery, err := admin.TestAlert(ctx, id)
	if err != nil {
		return fmt.Errorf("the test was not delivered: %w", err)
	}
	return admin.printRecords(ctx, deliveryKind, delivery, delivery)
}

type alertDeliveries struct{ alertArg }

func (c alertDeliveries) Run(ctx context.Context, admin *adminClient) error {
	id, err := admin.resolveID(ctx, client.Alerts, c.Name, c.scope())
	if err != nil {
		return err
	}
	listed, err := admin.Deliveries(ctx, id)
	if err != nil {
		return err
	}
	deliveries := listed.Get("items").Array()
	if len(deliveries) == 0 && !admin.JSON {
		return admin.print("Nothing has been sent yet.\n" + describeAlertState(listed))
	}
	if err := admin.printRecords(ctx, deliveryKind, listed, deliveries...); err != nil || admin.JSON {
		return err
	}
	return admin.print(describeAlertState(listed))
}

// describeAlertState returns the lines that follow a list of deliveries: how many events are
// waiting, and whether the monitor is firing. It is empty if there is nothing to say.
func describeAlertState(listed gjson.Result) (text string) {
	if waiting := listed.Get("waiting").Int(); waiting > 0 {
		text += fmt.Sprintf("Events waiting to be sent: %d.\n", waiting)
	}
	if listed.Get("firing").Bool() {
		text += "The monitor is firing.\n"
	}
	if text == "" {
		return ""
	}
	return "\n" + text
}
