package main

import (
	"context"
	"fmt"
	"os"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/model/resnet"
)

type classifyCommand struct {
	Model string `default:"microsoft/resnet-50" placeholder:"NAME|PATH" help:"A ResNet on huggingface.co, or its folder. The default is ${default}."`
	modelFlags
	Top    int      `default:"5" placeholder:"N" help:"How many labels to print for each image. The default is ${default}."`
	JSON   bool     `help:"Print one JSON object an image."`
	Images []string `arg:"" name:"image" sep:"none" help:"JPEG or PNG files, of up to 120 million pixels and 65,535 a side."`
}

// Validate is called as the arguments are parsed.
func (cmd *classifyCommand) Validate() error {
	if cmd.Top < 1 {
		return fmt.Errorf("--top must be positive, not %d", cmd.Top)
	}
	return nil
}

// Run goes on past an image that cannot be read, and fails at the end.
func (cmd *classifyCommand) Run(c console) (failure error) {
	model, err := loadModel(c, cmd.modelFlags, cmd.Model, loadClassifier)
	if err != nil {
		return err
	}
	defer model.Close()
	for _, name := range cmd.Images {
		ranked, err := classifyFile(model, name)
		if err != nil {
			fmt.Fprintf(c.err, "weft: %s\n", printable(err.Error()))
			failure = errReported
		} else if err := cmd.print(c, name, ranked[:min(cmd.Top, len(ranked))]); err != nil {
			return err
		}
	}
	return failure
}

func loadClassifier(repo *hub.Repo, d device.Device, precision dtype.DType) (*resnet.Model, error) {
	if err := checkFolder(repo); err != nil {
		return nil, err
	}
	return resnet.Load(repo, resnet.Options{Device: d, Precision: precision})
}

func classifyFile(model *resnet.Model, name string) ([]resnet.Prediction, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	img, err := resnet.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", name, err)
	}
	ranked, err := model.Classify(context.Background(), img)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", name, err)
	}
	return ranked[0], nil
}

func (cmd *classifyCommand) print(c console, name string, best []resnet.Prediction) error {
	text, labels := printable(name)+"\n", []map[string]any{}
	for _, p := range best {
		text += fmt.Sprintf("%7.1f%%  %s\n", 100*p.Probability, printable(p.Label))
		labels = append(labels, map[string]any{"class": p.Class, "label": p.Label, "probability": p.Probability})
	}
	if cmd.JSON {
		return printJSON(c.out, "", map[string]any{"image": name, "labels": labels})
	}
	_, err := fmt.Fprint(c.out, text)
	return err
}
