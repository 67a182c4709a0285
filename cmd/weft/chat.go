package main

import (
	"context"
	"fmt"
	"strings"
)

type chatCommand struct{ generationFlags }

func (cmd *chatCommand) Run(c console) error {
	model, err := loadModel(c, cmd.modelFlags, cmd.Model, cmd.load)
	if err != nil {
		return err
	}
	defer model.Close()
	chat, err := cmd.newChat(model)
	if err != nil {
		return err
	}
	defer chat.Close()
	invite := func() {
		if isTerminal(c.in) {
			fmt.Fprint(c.err, "> ")
		}
	}
	invite()
	return eachBatch(c.in, func(lines []string) error {
		for _, line := range lines {
			if strings.TrimSpace(line) == "" {
				continue
			}
			if err := printTokens(c, chat.Reply(context.Background(), line, cmd.options()), true); err != nil {
				return err
			}
		}
		invite()
		return nil
	})
}
