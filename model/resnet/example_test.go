package resnet_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/model/resnet"
)

func Example() {
	// This model is a toy. For a real one, use hub.Open(ctx, "microsoft/resnet-50", hub.Options{}).
	model, err := resnet.Load(os.DirFS("testdata/basic"), resnet.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer model.Close()
	file, err := os.Open("testdata/images/turned.jpg")
	if err != nil {
		log.Panic(err)
	}
	defer file.Close()

	img, err := resnet.Decode(file)
	if err != nil {
		log.Panic(err)
	}
	ranked, err := model.Classify(context.Background(), img)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(img.Bounds().Size(), len(ranked[0]), "classes")
	// Output: (19,27) 7 classes
}
