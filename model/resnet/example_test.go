package resnet_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/model/resnet"
)

func Example() {
	// This model is a toy. For a real one, use hub.Open(ctx, "microsoft/resnet-50", hub.Options{}).
	model := expect.Must(resnet.Load(os.DirFS("testdata/basic"), resnet.Options{}))
	defer model.Close()
	file := expect.Must(os.Open("testdata/images/turned.jpg"))
	defer file.Close()

	img := expect.Must(resnet.Decode(file))
	ranked, err := model.Classify(context.Background(), img)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(img.Bounds().Size(), len(ranked[0]), "classes")
	// Output: (19,27) 7 classes
}
